package main

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/registry"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// setting is a flag that a WEIR_ variable or the config file can also give.
type setting struct {
	// only names the one command that it applies to, if others have a flag of that name.
	only       string
	list, path bool
	// lines is a list whose items may hold commas and spaces, so a variable has one on each line.
	lines   bool
	choices []string
	check   func(text string) error
}

// settings leave out the flags that are for one occasion, and those that destroy or accept something.
var settings = map[string]setting{
	"brokers":          {list: true, check: func(text string) error { return kafka.CheckBrokers([]string{text}) }},
	"command-config":   {path: true},
	"property":         {lines: true},
	"schema-registry":  {list: true, check: registry.CheckURLs},
	"cluster":          {check: sql.CheckCluster},
	"state-dir":        {path: true},
	"memory":           {check: checkSize},
	"output":           {choices: []string{"json", "csv", "table"}},
	"server":           {check: checkServer},
	"token-file":       {path: true},
	"tls-ca":           {path: true},
	"history-file":     {path: true},
	"listen":           {only: "serve", check: checkAddress},
	"broker-listen":    {check: checkAddress},
	"tls-cert":         {path: true},
	"tls-key":          {path: true},
	"allow-host":       {list: true, check: checkHost},
	"allow-origin":     {list: true, check: checkOrigin},
	"files-dir":        {path: true},
	"database":         {list: true},
	"advertise":        {check: checkAdvertised},
	"standby":          {choices: []string{"true", "false"}},
	"session-timeout":  {check: checkDuration},
	"handover-timeout": {check: checkDuration},
	"log-format":       {choices: []string{"text", "json"}},
	"log-level":        {choices: []string{"debug", "info", "warn", "error"}},

	"scale-min":       {},
	"scale-max":       {},
	"scale-alpha":     {},
	"scale-beta":      {},
	"scale-period":    {check: checkDuration},
	"scale-cool-down": {check: checkDuration},
	"scale-command":   {path: true},
	"scale-timeout":   {check: checkDuration},
}

// parse checks values, and gives them as the flag takes them.
func (s setting) parse(values []string) (parsed []string, err error) {
	if s.list {
		values = strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
	} else if len(values) > 1 && !s.lines {
		return nil, errors.New("expected one value, found a list")
	}
	for _, text := range values {
		if lower := strings.ToLower(text); slices.Contains(s.choices, lower) {
			text = lower
		} else if last := len(s.choices) - 1; last > 0 {
			return nil, fmt.Errorf("%q is not %s or %s", text, strings.Join(s.choices[:last], ", "), s.choices[last])
		}
		if s.check != nil {
			if err := s.check(text); err != nil {
				return nil, err
			}
		}
		parsed = append(parsed, text)
	}
	return parsed, nil
}

func checkServer(address string) error {
	_, err := api.NewClient(api.ClientOptions{Server: address})
	return err
}

func checkAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return fmt.Errorf("expected HOST:PORT, such as %s, found %q", api.DefaultAddress, address)
	}
	return nil
}

func checkHost(host string) error {
	if strings.ContainsAny(host, "/*") {
		return fmt.Errorf("expected one host's name, such as weir.example.com, found %q", host)
	}
	return nil
}

func checkOrigin(origin string) error {
	u, err := url.Parse(strings.TrimSuffix(origin, "/"))
	if err != nil || u.Scheme == "" || u.Host == "" || u.Path+u.RawQuery != "" || strings.Contains(origin, "*") {
		return fmt.Errorf("expected one site's scheme and host, such as https://shop.example, found %q", origin)
	}
	return nil
}

// sizeFlag is a number of bytes, or 0 until it is set.
type sizeFlag int64

func (f *sizeFlag) Type() string { return "size" }

func (f *sizeFlag) String() string {
	if *f == 0 {
		return ""
	}
	return strconv.FormatInt(int64(*f), 10)
}

func (f *sizeFlag) Set(text string) error {
	size, err := memory.ParseSize(text)
	*f = sizeFlag(size)
	return err
}

func checkSize(text string) error { return new(sizeFlag).Set(text) }
