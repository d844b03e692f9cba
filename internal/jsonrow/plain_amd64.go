//go:build !purego

package jsonrow

// plainBlocks is plainRun for 16 bytes at a time, with SSE2. It may stop short in the last 15.
//
//go:noescape
func plainBlocks(b []byte, at int) int
