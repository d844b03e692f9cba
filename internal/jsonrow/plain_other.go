//go:build !amd64 || purego

package jsonrow

// plainBlocks skips nothing here, which leaves all the work to plainRun.
func plainBlocks(_ []byte, at int) int { return at }
