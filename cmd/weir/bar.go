package main

import (
	"fmt"
	"strings"
	"time"
)

// bar shows how much of some files has been read, and how long the rest should take.
type bar struct {
	since time.Time
	from  int64
}

func (b *bar) draw(done, total int64, now time.Time) string {
	const width = 20
	done = min(done, total) // a file can grow
	if b.since.IsZero() || done < b.from {
		b.since, b.from = now, done
	}
	filled := int(done * width / total)
	text := fmt.Sprintf("[%s%s] %d%%", strings.Repeat("#", filled), strings.Repeat(".", width-filled), done*100/total)
	if elapsed := now.Sub(b.since).Seconds(); elapsed >= 1 && done > b.from && done < total {
		left := elapsed * float64(total-done) / float64(done-b.from)
		text += fmt.Sprintf(", %v left", time.Duration(min(left, 1e9)+1)*time.Second)
	}
	return text
}
