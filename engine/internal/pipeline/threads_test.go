package pipeline

import (
	"errors"
	"strings"
	"testing"

	"github.com/weir/weir/window"
)

func TestALimitOnAnyThreadIsAPlainError(t *testing.T) {
	for full := range 4 {
		err := func() (err error) {
			defer CatchLimit(&err)
			p := &Pipeline{Config: Config{Threads: 4}}
			p.each(4, 4*parallelRows, func(i int) {
				if i == full {
					panic(window.Limit("it is full"))
				}
			})
			return nil
		}()
		if !errors.Is(err, window.Limit("it is full")) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v", err)
		}
	}
}
