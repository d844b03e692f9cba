package function

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"strconv"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

var hashFunctions = []Definition{
	{
		Signature: "MD5(text STRING) STRING", Description: "The MD5 hash, in hexadecimal.",
		Example: "MD5('abc')", Result: `"900150983cd24fb0d6963f7d28e17f72"`, kernel: digest(md5.New),
	},
	{
		Signature: "SHA1(text STRING) STRING", Description: "The SHA-1 hash, in hexadecimal.",
		Example: "LEFT(SHA1('abc'), 12)", Result: `"a9993e364706"`, kernel: digest(sha1.New),
	},
	{
		Signature: "SHA256(text STRING) STRING", Description: "The SHA-256 hash, in hexadecimal.",
		Example: "LEFT(SHA256('abc'), 12)", Result: `"ba7816bf8f01"`, kernel: digest(sha256.New),
	},
	{
		Signature: "SHA512(text STRING) STRING", Description: "The SHA-512 hash, in hexadecimal.",
		Example: "LEFT(SHA512('abc'), 12)", Result: `"ddaf35a19361"`, kernel: digest(sha512.New),
	},
	{
		Signature: "CRC32(text STRING) BIGINT", Description: "The IEEE CRC-32 checksum.", Example: "CRC32('abc')", Result: "891568578",
		kernel: checksum(func(text []byte) uint64 { return uint64(crc32.ChecksumIEEE(text)) }),
	},
	{
		Signature: "XXHASH64(text STRING) BIGINT", Description: "The 64-bit xxHash with seed 0, as a signed number. It is fast, and suits sampling.",
		Example: "XXHASH64('abc')", Result: "4952883123889572249", kernel: checksum(xxhash.Sum64),
	},
	{
		Signature: "TO_HEX(n BIGINT) STRING", Description: "A number in hexadecimal, in two's complement.", Example: "TO_HEX(255)", Result: `"ff"`,
		kernel: written(func(dst []byte, c *operands, row int) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(c.Int(0, row)), 16), nil
		}),
	},
	{
		Signature: "TO_BASE64(text STRING) STRING", Description: "The text in Base64.",
		Example: "TO_BASE64('weir')", Result: `"d2Vpcg=="`, kernel: mapped(base64.StdEncoding.AppendEncode),
	},
	{
		Signature: "FROM_BASE64(encoded STRING) STRING", Description: "Decodes Base64, with or without padding. The result must be UTF-8 text.",
		Example: "FROM_BASE64('d2Vpcg==')", Result: `"weir"`, kernel: written(fromBase64),
	},
}

func digest(newHash func() hash.Hash) maker {
	return func(*expr.Expr) expr.Kernel {
		h := newHash()
		var sum []byte
		return writing(func(dst []byte, c *operands, row int) ([]byte, error) {
			h.Reset()
			h.Write(c.Text(0, row))
			sum = h.Sum(sum[:0])
			return hex.AppendEncode(dst, sum), nil
		})
	}
}

func checksum(sum func([]byte) uint64) maker {
	return stateless(func(c *operands, row int) error {
		c.Out.SetInt(row, int64(sum(c.Text(0, row))))
		return nil
	})
}

func fromBase64(dst []byte, c *operands, row int) ([]byte, error) {
	decoded, err := base64.RawStdEncoding.AppendDecode(dst, bytes.TrimRight(c.Text(0, row), "="))
	if err == nil && !utf8.Valid(decoded[len(dst):]) {
		err = value.ErrNotUTF8
	}
	return decoded, err
}
