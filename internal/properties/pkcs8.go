package properties

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

const (
	oidPBES2 = "1.2.840.113549.1.5.13"
	// oidTripleDES is openssl's PBE-SHA1-3DES. Java's Kafka client cannot read PBES2, so its users' keys have this.
	oidTripleDES = "1.2.840.113549.1.12.1.3"

	maxIterations = 10_000_000
)

func decryptPKCS8(der []byte, password string) (key crypto.PrivateKey, err error) {
	defer func() {
		if recover() != nil { // a cipher panics at a length that is not whole blocks
			key, err = nil, errDamaged
		}
	}()
	var sealed struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	if _, err := asn1.Unmarshal(der, &sealed); err != nil {
		return nil, errDamaged
	}
	const advice = "encrypt it anew with openssl pkcs8 -topk8 -v2 aes-256-cbc"
	switch sealed.Algorithm.Algorithm.String() {
	case oidPBES2:
		if key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password)); err != nil && !strings.Contains(err.Error(), "incorrect password") {
			return nil, fmt.Errorf("%w; %s", err, advice)
		}
	case oidTripleDES:
		var given struct {
			Salt       []byte
			Iterations int
		}
		if _, err := asn1.Unmarshal(sealed.Algorithm.Parameters.FullBytes, &given); err != nil || len(given.Salt) == 0 || given.Iterations > maxIterations {
			return nil, errDamaged
		}
		block, failed := des.NewTripleDESCipher(deriveKey(1, 24, password, given.Salt, given.Iterations))
		if failed != nil {
			return nil, failed
		}
		cipher.NewCBCDecrypter(block, deriveKey(2, des.BlockSize, password, given.Salt, given.Iterations)).CryptBlocks(sealed.Data, sealed.Data)
		key, err = parseKey(sealed.Data) // which stops short of the padding
	default:
		return nil, errors.New("the private key is encrypted in a way that weir does not read; " + advice)
	}
	if err != nil {
		return nil, errKeyPassword
	}
	return key, nil
}

// deriveKey is RFC 7292, appendix B.2, with SHA-1. The purpose is 1 for a key and 2 for an initial vector.
func deriveKey(purpose byte, size int, password string, salt []byte, iterations int) (derived []byte) {
	const width = sha1.BlockSize
	fill := func(part []byte) []byte {
		length := (len(part) + width - 1) / width * width
		return bytes.Repeat(part, length/len(part)+1)[:length]
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fill(salt), fill(wide))
	for len(derived) < size {
		sum := sha1.Sum(slices.Concat(fill([]byte{purpose}), input))
		for range iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		derived = append(derived, sum[:]...)
		addend := fill(sum[:])
		for block := range slices.Chunk(input, width) {
			for i, carry := width-1, 1; i >= 0; i-- {
				carry += int(block[i]) + int(addend[i])
				block[i], carry = byte(carry), carry>>8
			}
		}
	}
	return derived[:size]
}
