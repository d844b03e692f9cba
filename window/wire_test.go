package window

import (
	"bytes"
	"testing"

	"github.com/weir/weir/internal/value"
)

// FuzzWire requires that whatever can be read is written again so that it reads the same.
func FuzzWire(f *testing.F) {
	f.Add([]byte("\x01k\x02\x04\x06\x08\x0a\x0c\x0e\x01\x54\x04\x02hi"), 1)
	f.Add([]byte("\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00"), 2)
	wire := Wire{Args: []value.Type{value.Number}, Carried: []value.Type{value.String}, Windows: true, Reach: true, Times: true, Now: true, Order: true}
	f.Fuzz(func(t *testing.T, src []byte, n int) {
		var first, second Input
		if n <= 0 || wire.Read(src, n, false, &first) != nil {
			return
		}
		rows := make([]int32, n)
		for i := range rows {
			rows[i] = int32(i)
		}
		written, count := wire.Append(nil, &first, rows, len(src)+1)
		if err := wire.Read(written, count, false, &second); err != nil || count != n {
			t.Fatalf("%d of %d rows were written, and then: %v", count, n, err)
		}
		if again, _ := wire.Append(nil, &second, rows, len(src)+1); !bytes.Equal(again, written) {
			t.Fatalf("%x became %x", written, again)
		}
	})
}
