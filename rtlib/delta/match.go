package delta

import "math/bits"

// A Sink takes a stream, piece by piece.
type Sink interface {
	// Reuse says that the next bytes are these of the basis.
	Reuse(offset, length int64) error
	// Add gives the next bytes, which it must not keep.
	Add(data []byte) error
}

// Where nothing matches, a Matcher looks ever more rarely. These are the most
// chunks between two comparisons, and between two searches.
const (
	longestStride = 16
	longestGap    = 512
)

// lookahead is how much a step needs to see.
const lookahead = 2 * ChunkSize

// A Matcher tells a sink what is written to it. Flush ends the stream.
type Matcher struct {
	index *Index
	sink  Sink
	held  []byte // what was too little to look at

	expected int // the chunk of the basis that should come next
	misses   int // chunks since the last that matched
	run      int // chunks that have matched, up to expected, and that the sink has yet to hear of
}

// NewMatcher compares with the basis of an index.
func NewMatcher(index *Index, sink Sink) *Matcher {
	index.Prepare()
	return &Matcher{index: index, sink: sink}
}

func (m *Matcher) Write(p []byte) (int, error) {
	if len(m.index.Strong) == 0 {
		return len(p), m.add(p)
	}
	rest := p
	if held := len(m.held); held > 0 {
		m.held = append(m.held, p[:min(len(p), lookahead)]...)
		used, err := m.scan(m.held)
		if err != nil || used < held {
			m.held = append(m.held[:0], m.held[used:]...)
			return len(p), err
		}
		rest = p[used-held:]
	}
	used, err := m.scan(rest)
	if m.held = append(m.held[:0], rest[used:]...); err == nil {
		err = m.endRun() // a sink that passes it on should not lag far behind
	}
	return len(p), err
}

// Flush tells the sink the rest.
func (m *Matcher) Flush() error {
	if err := m.endRun(); err != nil {
		return err
	}
	return m.add(m.held)
}

// scan deals with all but the last bytes of data, and returns how many that is.
func (m *Matcher) scan(data []byte) (used int, err error) {
	unmatched := 0 // where the bytes begin that the sink has yet to get
	for len(data)-used >= lookahead && err == nil {
		if !m.isAsExpected(data[used:]) {
			if err := m.endRun(); err != nil {
				return used, err
			}
			n, at, found := m.search(data[used:])
			if !found {
				m.expected++
				used += ChunkSize
				continue
			}
			m.expected, used = n, used+at
		}
		err = m.add(data[unmatched:used])
		m.expected, m.run, m.misses = m.expected+1, m.run+1, 0
		used += ChunkSize
		unmatched = used
	}
	if err != nil {
		return used, err
	}
	return used, m.add(data[unmatched:used])
}

// isAsExpected may overlook the end of a change, by at most a sixteenth of its length.
func (m *Matcher) isAsExpected(data []byte) bool {
	return m.misses%min(1+m.misses/16, longestStride) == 0 && m.index.holds(m.expected, data)
}

// search may overlook a shift, for at most as long again as the change that made it.
func (m *Matcher) search(data []byte) (n, at int, found bool) {
	if m.misses++; bits.OnesCount(uint(m.misses)) > 1 && m.misses%longestGap != 0 {
		return 0, 0, false
	}
	// Most small changes are in place, which is far quicker to find out.
	for ahead := 1; ahead <= 2 && len(data) >= (1+ahead)*ChunkSize; ahead++ {
		if m.index.holds(m.expected+ahead, data[ahead*ChunkSize:]) {
			return m.expected + ahead, ahead * ChunkSize, true
		}
	}
	return m.index.search(data)
}

func (m *Matcher) add(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return m.sink.Add(data)
}

func (m *Matcher) endRun() error {
	run := m.run
	if m.run = 0; run == 0 {
		return nil
	}
	return m.sink.Reuse(int64(m.expected-run)*ChunkSize, int64(run)*ChunkSize)
}
