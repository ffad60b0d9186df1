// An expression language on an ANTLR parser, over protocol buffers with their unsafe fast paths.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"

	"github.com/google/cel-go/cel"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

const rule = `file.message_type.filter(m, m.field.exists(f, f.number > %d && f.name.matches('^[a-p].*_'))).map(m, m.name + ':' + string(size(m.field)))`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	file := protodesc.ToFileDescriptorProto(descriptorpb.File_google_protobuf_descriptor_proto)
	env := must(cel.NewEnv(cel.Types(file), cel.Variable("file", cel.ObjectType("google.protobuf.FileDescriptorProto"))))
	for round := range 40 {
		wire := must(proto.MarshalOptions{Deterministic: true}.Marshal(file))
		file = new(descriptorpb.FileDescriptorProto)
		if err := proto.Unmarshal(wire, file); err != nil {
			log.Fatal(err)
		}
		file.Dependency = append(file.Dependency, fmt.Sprint(round))

		checked, issues := env.Compile(fmt.Sprintf(rule, round))
		result, _, err := must(env.Program(must(checked, issues.Err()))).Eval(map[string]any{"file": file})
		fmt.Printf("%d %.6x %v\n", round, sha256.Sum256(wire), must(result, err))
	}
}
