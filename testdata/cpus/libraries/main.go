// Libraries keeps the state of standard packages that have code or layouts of their own for each CPU.
package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/maphash"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"net"
	"os"
	"reflect"
	"runtime"
	"syscall"
)

type key struct {
	name   string
	weight float64
	extra  any
}

// Twelve integers travel in registers on arm64, and partly on the stack on amd64.
type wide = func(a, b, c, d, e, f, g, h, i, j int, k, l *int) int

type adder struct{ base int }

func (x adder) Add(a, b, c, d, e, f, g, h, i, j int, k, l *int) int { return x.base + a + j + *k + *l }

type pair struct {
	label string
	large int
}

var sink any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	hashes := []hash.Hash{md5.New(), sha1.New(), sha256.New(), sha512.New(), sha3.New256(),
		crc32.NewIEEE(), crc32.New(crc32.MakeTable(crc32.Castagnoli))}
	secret := []byte("sixteen byte key")
	block := must(aes.NewCipher(secret))
	stream := cipher.NewCTR(block, secret)
	signer := ed25519.NewKeyFromSeed(append(secret, secret...))
	random, number := rand.NewChaCha8([32]byte{1}), big.NewInt(3)

	seed, k := maphash.MakeSeed(), key{"a key", 1.5, 7}
	ofText, ofKey := maphash.String(seed, "long enough to take several rounds"), maphash.Comparable(seed, k)

	must(0, os.WriteFile("file", secret, 0o640))
	info := must(os.Stat("file"))

	made := reflect.MakeFunc(reflect.TypeFor[wide](), func(in []reflect.Value) []reflect.Value {
		runtime.GC()
		return []reflect.Value{reflect.ValueOf(int(in[9].Int() + in[10].Elem().Int() + in[11].Elem().Int()))}
	}).Interface().(wide)
	method := reflect.ValueOf(adder{100}).MethodByName("Add").Interface().(wide)

	// The integers look like addresses in the executable.
	constants := []any{5_000_000, 7_000_000, "text", pair{"label", 6_000_000}, 2.5, slog.StringValue("no length beside it")}
	reflected := reflect.ValueOf(pair{"reflected", 8_000_000})
	address := net.ParseIP("192.0.2.1")

	data := make([]byte, 5000)
	for round := range 24 {
		must(random.Read(data))
		stream.XORKeyStream(data, data)
		for _, h := range hashes {
			must(h.Write(data[:4000+round]))
			fmt.Printf("%.4x ", h.Sum(nil))
		}
		block.Encrypt(data, data)
		block.Decrypt(data[16:], data[16:])
		number.Mul(number, new(big.Int).SetBytes(data[:200]))
		fmt.Printf("%x %.4x %d\n", data[:32], ed25519.Sign(signer, data), new(big.Int).Mod(number, big.NewInt(1e9+7)))

		again := must(os.Stat("file"))
		fmt.Println(info.Size(), info.Mode(), os.SameFile(info, again), sameStat(info, again))
		fmt.Println(ofText == maphash.String(seed, "long enough to take several rounds"), ofKey == maphash.Comparable(seed, k))
		fmt.Println(made(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, new(round), new(11)), method(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, new(round), new(11)))
		fmt.Println(constants, reflected, address)
		for i := range 20_000 {
			sink = i
		}
	}
}

func sameStat(a, b os.FileInfo) bool {
	x, y := a.Sys().(*syscall.Stat_t), b.Sys().(*syscall.Stat_t)
	return x.Mode == y.Mode && x.Nlink == y.Nlink && x.Uid == y.Uid && x.Size == y.Size && x.Blksize == y.Blksize && x.Mtim == y.Mtim
}
