package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

func init() { scenes["sockets"], scenes["server"] = sockets, server }

func sockets() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for {
			conn := must(listener.Accept())
			go func() {
				must(io.Copy(conn, conn))
				check(conn.Close())
			}()
		}
	}()
	lasting := must(net.Dial("tcp", listener.Addr().String()))
	packets := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	named := must(net.ListenUnix("unix", &net.UnixAddr{Name: "socket"}))
	for round := range 6 {
		step()
		conn, data := must(net.Dial("tcp", listener.Addr().String())).(*net.TCPConn), bytes.Repeat([]byte{byte(round), 7}, 4<<20)
		go func() {
			must(conn.Write(data[:6<<20]))
			must((&net.Buffers{data[6<<20 : 7<<20], data[7<<20:]}).WriteTo(conn))
			check(conn.CloseWrite())
		}()
		fmt.Println(bytes.Equal(must(io.ReadAll(conn)), data), conn.Close())

		buffer := make([]byte, 100)
		check(lasting.SetReadDeadline(time.Now().Add(time.Millisecond)))
		_, err := lasting.Read(buffer)
		check(lasting.SetReadDeadline(time.Time{}))
		must(lasting.Write([]byte{'a'}))
		fmt.Println(errors.Is(err, os.ErrDeadlineExceeded), buffer[:must(lasting.Read(buffer))])

		must(packets.WriteTo([]byte("a packet"), packets.LocalAddr()))
		n, from, err := packets.ReadFrom(buffer[:5])
		fmt.Println(string(buffer[:n]), from.String() == packets.LocalAddr().String(), err)

		passDescriptor(named)
		fmt.Println(must(net.InterfaceByName("lo")).Index)
	}
}

func passDescriptor(listener *net.UnixListener) {
	sender, receiver := must(net.DialUnix("unix", nil, listener.Addr().(*net.UnixAddr))), must(listener.AcceptUnix())
	_, _, err := sender.WriteMsgUnix([]byte("stdout"), syscall.UnixRights(1), nil)
	check(err)
	text, rights := make([]byte, 20), make([]byte, 100)
	n, length, _, _, err := receiver.ReadMsgUnix(text, rights)
	check(err)
	fds := must(syscall.ParseUnixRights(&must(syscall.ParseSocketControlMessage(rights[:length]))[0]))
	passed := os.NewFile(uintptr(fds[0]), "passed")
	fmt.Fprintf(passed, "through %s\n", text[:n])
	check(errors.Join(passed.Close(), sender.Close(), receiver.Close()))
}

// server numbers its answers, until the test has had enough.
func server() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var served atomic.Int64
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, served.Add(1), " ", string(must(io.ReadAll(r.Body))))
	}))
	ask("load", listener.Addr())
	fmt.Println(served.Load())
}
