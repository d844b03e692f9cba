package main

import (
	"crypto/x509"
	"fmt"
	"net"
	"testing"
)

func TestAdvertisedHost(t *testing.T) {
	broker, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = broker.Close() }()
	loopback, brokers := net.IPv4(127, 0, 0, 1), []string{broker.LocalAddr().String()}
	for _, c := range []struct {
		listening net.IP
		brokers   []string
		own       *x509.Certificate
		want      string
	}{
		{loopback, nil, nil, "127.0.0.1 <nil>"},
		{net.IPv6unspecified, brokers, nil, "127.0.0.1 <nil>"},
		{net.IPv4zero, nil, nil, " none of its addresses leads to the brokers"},
		{loopback, nil, &x509.Certificate{DNSNames: []string{"localhost"}}, "localhost <nil>"},
		{loopback, nil, &x509.Certificate{DNSNames: []string{"weir.test"}}, " its certificate is not for 127.0.0.1 or localhost"},
	} {
		if host, err := advertisedHost(c.listening, c.brokers, c.own); fmt.Sprint(host, " ", err) != c.want {
			t.Errorf("got %q and %v, want %q", host, err, c.want)
		}
	}
}
