package config

import (
	"errors"
	"fmt"
	"strings"
)

// MaxTokenBytes keeps a token within what proxies allow a header.
const MaxTokenBytes = 4096

// ReadToken gives the token that a file holds.
func ReadToken(path string) (string, error) {
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	token, err := ParseToken(string(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return token, nil
}

// ParseToken drops the blanks around a token. Its errors never quote the text.
func ParseToken(text string) (string, error) {
	switch token := strings.TrimSpace(text); {
	case token == "":
		return "", errors.New("the token is empty")
	case len(token) > MaxTokenBytes:
		return "", fmt.Errorf("the token is longer than the limit of %d bytes", MaxTokenBytes)
	case strings.ContainsAny(token, "\r\n"):
		return "", errors.New("expected the token alone, on one line, and found several lines")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("a token has only ASCII letters, digits and punctuation, with no spaces")
	default:
		return token, nil
	}
}
