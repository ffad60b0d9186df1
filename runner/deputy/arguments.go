//go:build linux

package deputy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/away"
)

// A call is one that the program is waiting for.
type call struct {
	message
	slot   *away.AccSlot
	caller uintptr
	*guest
	// stores has for each block the function that takes what comes back, or nil.
	stores []func([]byte)
	bytes  int
	// errno is why it cannot be made, or why its result could not be stored.
	errno unix.Errno
	// unsupported says that the reason is acc's, and not the program's.
	unsupported bool
	// passesDescriptors says that it may hand any of them to another process.
	passesDescriptors bool
	// then sees the answer before the program does.
	then func(result *message)
}

// An argument says how to gather what the ith argument of a call points to.
type argument struct {
	descriptor bool
	gather     func(c *call, i int)
}

func gathered(gather func(c *call, i int)) argument { return argument{gather: gather} }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

var (
	value = argument{}
	fd    = argument{descriptor: true}
	// dropped is a signal mask, which means nothing to the deputy's threads.
	dropped = gathered(func(c *call, i int) { c.args[i] = 0 })

	text = gathered(func(c *call, i int) { c.addText(i, func(s string) string { return s }) })
	// path is the name of a file that the call follows to its end.
	path = gathered(func(c *call, i int) { c.addText(i, c.resolve) })

	// sizedByNext is a buffer whose size the next argument points to.
	sizedByNext = gathered(func(c *call, i int) {
		const largest = 1 << 20
		if c.args[i+1] == 0 {
			return
		}
		size := c.addWhole(inArguments, i+1, c.args[i+1], 4, allAlways)
		c.addWhole(inArguments, i, c.args[i], min(max(int(int32(native.Uint32(size))), 0), largest), allAlways)
	})
	descriptorSet = gathered(func(c *call, i int) {
		c.addWhole(inArguments, i, c.args[i], (max(int(int32(c.args[0])), 0)+63)/64*8, allAlways)
	})
	capabilities = gathered(func(c *call, i int) {
		size := 2 * sizeOf[unix.CapUserData]()
		if header := c.data(0); len(header) > 0 && native.Uint32(header) == unix.LINUX_CAPABILITY_VERSION_1 {
			size /= 2
		}
		c.addWhole(inArguments, i, c.args[i], size, allAlways)
	})

	// flatOption is a socket option, but for those whose value holds a pointer or is counted in larger units.
	flatOption = gathered(func(c *call, i int) {
		level, name := int32(c.args[i-1]), int32(c.args[i])
		if level == unix.SOL_SOCKET && (name == unix.SO_ATTACH_FILTER || name == unix.SO_ATTACH_REUSEPORT_CBPF) ||
			level == unix.SOL_TCP && name == unix.TCP_ZEROCOPY_RECEIVE || level == unix.SOL_SOCKET && name == unix.SO_ZEROCOPY ||
			level == unix.SOL_PACKET && name == unix.PACKET_FANOUT_DATA || level == unix.SOL_XDP || level == unix.IPPROTO_SCTP ||
			level == unix.SOL_IP && name >= firstNetfilterOption {
			c.refuse(unix.ENOPROTOOPT)
		}
	})
	// relativeTime is the flags of a timer, which must not be set by this host's clock.
	relativeTime = gathered(func(c *call, i int) {
		if c.args[i]&unix.TFD_TIMER_ABSTIME != 0 {
			c.refuse(unix.EINVAL)
		}
	})

	inVector  = gathered(func(c *call, i int) { c.args[i+1] = c.addVector(inArguments, i, c.args[i], c.args[i+1], nothing) })
	outVector = gathered(func(c *call, i int) { c.args[i+1] = c.addVector(inArguments, i, c.args[i], c.args[i+1], resultItems) })

	inHeader   = gathered(func(c *call, i int) { c.addHeaders(i, 1, unix.SizeofMsghdr, nothing) })
	outHeader  = gathered(func(c *call, i int) { c.addHeaders(i, 1, unix.SizeofMsghdr, resultItems) })
	inHeaders  = gathered(func(c *call, i int) { c.addHeaders(i, c.limit(i+1, mostHeaders), unix.SizeofMsghdr+8, nothing) })
	outHeaders = gathered(func(c *call, i int) { c.addHeaders(i, c.limit(i+1, mostHeaders), unix.SizeofMsghdr+8, allAlways) })
)

const (
	firstNetfilterOption = 64
	mostHeaders          = 64
)

var native = binary.NativeEndian

func in(size int) argument    { return fixed(size, nothing) }
func out(size int) argument   { return fixed(size, allOnSuccess) }
func inOut(size int) argument { return fixed(size, allAlways) }

func fixed(size int, comes extent) argument {
	return gathered(func(c *call, i int) { c.addWhole(inArguments, i, c.args[i], size, comes) })
}

// inItems is an array whose length is another argument.
func inItems(count, unit int) argument    { return items(count, unit, nothing) }
func inOutItems(count, unit int) argument { return items(count, unit, allAlways) }

// outItems is an array of which the call fills as many items as its result says.
func outItems(count, unit int) argument { return items(count, unit, resultItems) }

func items(count, unit int, comes extent) argument {
	return gathered(func(c *call, i int) {
		if c.args[i] != 0 {
			c.add(block{size: c.limit(count, maxTransfer/unit) * unit, holder: inArguments, at: i, comes: comes, unit: unit}, c.args[i])
		}
	})
}

// byCommand is an argument whose meaning depends on another.
func byCommand(command int, known map[uint32]argument) argument {
	return gathered(func(c *call, i int) {
		if a, ok := known[uint32(c.args[command])]; !ok {
			c.refuse(unix.ENOSYS)
		} else if a.gather != nil {
			a.gather(c, i)
		}
	})
}

func (c *call) gather(r rule) {
	for i, a := range r {
		if a.gather != nil {
			a.gather(c, i)
		}
	}
}

func (c *call) fail(errno unix.Errno) { c.errno = cmp.Or(c.errno, errno) }

func (c *call) refuse(errno unix.Errno) {
	c.fail(errno)
	c.unsupported = true
}

// limit lowers a count among the arguments, and returns it.
func (c *call) limit(i, most int) int {
	if int64(c.args[i]) < 0 {
		c.fail(unix.EINVAL)
		return 0
	}
	c.args[i] = min(c.args[i], uint64(most))
	return int(c.args[i])
}

func (c *call) load(into []byte, address uint64) {
	if c.errno == 0 && c.read(into, address) < len(into) {
		c.fail(unix.EFAULT)
	}
}

func (c *call) store(data []byte, address uint64) {
	if len(data) == 0 {
		return
	}
	if n, _ := unix.Pwrite(c.memory, data, int64(address)); n < len(data) {
		c.fail(unix.EFAULT)
	}
}

// place adds a block, and reports whether there is room for it.
func (c *call) place(b block, store func([]byte)) bool {
	if c.bytes += b.size; c.bytes > maxBytes {
		c.refuse(unix.ENOMEM)
	}
	c.blocks, c.stores = append(c.blocks, b), append(c.stores, store)
	return c.errno == 0
}

// add adds the memory at an address, and returns it if it goes in.
func (c *call) add(b block, address uint64) []byte {
	if !c.place(b, func(data []byte) { c.store(data, address) }) || b.comes == allOnSuccess || b.comes == resultItems {
		return nil
	}
	data := make([]byte, b.size)
	c.load(data, address)
	c.blocks[len(c.blocks)-1].data = data
	return data
}

// addWhole leaves a nil pointer as it is. Its result has at least four bytes.
func (c *call) addWhole(holder, at int, address uint64, size int, comes extent) (data []byte) {
	if address != 0 {
		data = c.add(block{size: size, holder: holder, at: at, comes: comes}, address)
	}
	if len(data) < 4 {
		return make([]byte, 4)
	}
	return data
}

func (c *call) addText(i int, change func(string) string) {
	if c.args[i] != 0 {
		data := append([]byte(change(c.text(i))), 0)
		c.place(block{data: data, size: len(data), holder: inArguments, at: i}, nil)
	}
}

// text returns the string that an argument points to.
func (c *call) text(i int) string {
	for _, size := range [...]int{256, unix.PathMax} {
		buffer := make([]byte, size)
		n := c.read(buffer, c.args[i])
		if s, _, ends := bytes.Cut(buffer[:n], []byte{0}); ends {
			return string(s)
		} else if n < size {
			c.fail(unix.EFAULT)
		}
	}
	c.fail(unix.ENAMETOOLONG)
	return ""
}

// addVector adds an array of iovecs as an array of one, and returns that length.
func (c *call) addVector(holder, at int, address, count uint64, comes extent) uint64 {
	const most = 1024
	if count == 0 {
		return 0
	} else if count > most {
		c.fail(unix.EINVAL)
		return 0
	}
	vector := make([]byte, count*unix.SizeofIovec)
	c.load(vector, address)
	// eachPart pairs the program's buffers with the parts of one.
	eachPart := func(whole []byte, use func([]byte, uint64)) {
		for v := vector; len(v) > 0; v = v[unix.SizeofIovec:] {
			n := min(native.Uint64(v[8:]), uint64(len(whole)))
			use(whole[:n], native.Uint64(v))
			whole = whole[n:]
		}
	}
	size := 0
	for v := vector; len(v) > 0; v = v[unix.SizeofIovec:] {
		size += int(min(native.Uint64(v[8:]), uint64(maxTransfer-size)))
	}
	one := native.AppendUint64(make([]byte, pointerSize), uint64(size))
	c.place(block{data: one, size: len(one), holder: holder, at: at}, nil)
	if c.place(block{size: size, holder: len(c.blocks) - 1, comes: comes, unit: 1}, func(data []byte) { eachPart(data, c.store) }) && comes != resultItems {
		data := make([]byte, size)
		eachPart(data, c.load)
		c.blocks[len(c.blocks)-1].data = data
	}
	return 1
}

// addHeaders adds an array of msghdrs, each at the start of so many bytes.
func (c *call) addHeaders(i, count, stride int, comes extent) {
	const name, nameSize, vector, vectorSize, rights, rightsSize, largestExtra = 0, 8, 16, 24, 32, 40, 128 << 10
	address, holder, extras := c.args[i], len(c.blocks), min(comes, allAlways)
	original := make([]byte, count*stride)
	c.load(original, address)
	headers := bytes.Clone(original)
	c.place(block{data: headers, size: len(headers), holder: inArguments, at: i, comes: allOnSuccess}, func(changed []byte) {
		for at := 0; at < len(changed) && len(changed) == len(original); at += stride {
			copy(changed[at+name:], original[at+name:][:pointerSize])
			copy(changed[at+vector:], original[at+vector:at+rightsSize])
		}
		c.store(changed, address)
	})
	for at := 0; at < len(headers); at += stride {
		h := headers[at:]
		nameBytes, rightsBytes := min(native.Uint32(h[nameSize:]), largestExtra), min(native.Uint64(h[rightsSize:]), largestExtra)
		native.PutUint32(h[nameSize:], nameBytes)
		native.PutUint64(h[rightsSize:], rightsBytes)
		c.passesDescriptors = c.passesDescriptors || comes == nothing && rightsBytes > 0
		c.addWhole(holder, at+name, native.Uint64(h[name:]), int(nameBytes), extras)
		c.addWhole(holder, at+rights, native.Uint64(h[rights:]), int(rightsBytes), extras)
		native.PutUint64(h[vectorSize:], c.addVector(holder, at+vector, native.Uint64(h[vector:]), native.Uint64(h[vectorSize:]), comes))
	}
}
