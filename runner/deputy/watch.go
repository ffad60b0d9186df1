//go:build linux

package deputy

import (
	"golang.org/x/sys/unix"
)

// A watched descriptor is one for which the program's poller waits. An eventfd
// stands for it there, which reports both directions whenever the deputy reports
// either: package poll tries its call again, and goes on waiting if need be.
type watched struct {
	event int
	// room, unless it is 0, is about how much a write to it can hope to get rid of.
	room uint64
}

func (r *relay) watch(fd int, data uint64) error {
	event, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return err
	}
	interest := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLET, Fd: int32(data), Pad: int32(data >> 32)}
	if err := unix.EpollCtl(r.poller, unix.EPOLL_CTL_ADD, event, &interest); err != nil {
		_ = unix.Close(event)
		return err
	}
	if old := r.watches[fd]; old != nil { // the program has closed it behind its poller's back
		r.dropEvent(old)
	}
	r.watches[fd] = &watched{event: event}
	return nil
}

// askToWatch is watch for a descriptor that may be one which cannot be polled.
func (r *relay) askToWatch(c *call) {
	fd := int(c.args[0])
	if f := r.files[fd]; f != nil && f.fresh {
		finish(c.slot, -int64(unix.EPERM))
		return
	}
	c.kind, c.number = watch, int64(fd)
	c.then = func(result *message) {
		if result.number != 0 {
			return
		}
		if result.number = failure(r.watch(fd, c.args[1])); result.number == 0 {
			r.wake(fd) // news of it may have overtaken the answer
		} else {
			r.unwatch(fd)
		}
	}
	r.forward(c)
}

func (r *relay) unwatch(fd int) {
	if w := r.watches[fd]; w != nil {
		r.dropEvent(w)
		delete(r.watches, fd)
	}
	r.preface = append(r.preface, &message{kind: unwatch, number: int64(fd)})
}

func (r *relay) dropEvent(w *watched) {
	_, _ = unix.EpollCtl(r.poller, unix.EPOLL_CTL_DEL, w.event, nil), unix.Close(w.event) // both are open
}

func (r *relay) wake(fd int) {
	if w := r.watches[fd]; w != nil {
		_, _ = unix.Write(w.event, native.AppendUint64(nil, 1)) // its count never gets near the limit
	}
}

// limitWrite keeps a long write to a socket or pipe from crossing the network
// again and again. It waits for a short write, which shows that there are no
// boundaries between messages.
func (r *relay) limitWrite(c *call) {
	const least = 64 << 10
	w := r.watches[int(int32(c.args[0]))]
	if c.number != unix.SYS_WRITE || w == nil {
		return
	}
	if w.room != 0 {
		c.args[2] = min(c.args[2], w.room)
	}
	c.then = func(result *message) {
		if n := uint64(result.number); result.number > 0 && n < c.args[2] {
			w.room = max(n, least)
		} else if n == w.room {
			w.room *= 2
		}
	}
}
