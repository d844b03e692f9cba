package security

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"
)

// The names are those that X500Principal.getName gives in Java 17.
func TestSubjectIsSpelledAsJavaSpellsIt(t *testing.T) {
	type part = pkix.RelativeDistinguishedNameSET
	attribute := func(tag int, text string, oid ...int) pkix.AttributeTypeAndValue {
		return pkix.AttributeTypeAndValue{Type: oid, Value: asn1.RawValue{Tag: tag, Bytes: []byte(text)}}
	}
	usual := func(last int, text string) pkix.AttributeTypeAndValue {
		return attribute(asn1.TagUTF8String, text, 2, 5, 4, last)
	}
	domain := func(text string) part {
		return part{attribute(asn1.TagIA5String, text, 0, 9, 2342, 19200300, 100, 1, 25)}
	}
	for want, subject := range map[string]pkix.RDNSequence{
		"CN=weir,UID=w1,OU=Apps,DC=example,DC=com": {
			domain("com"), domain("example"), {usual(11, "Apps")}, {attribute(asn1.TagUTF8String, "w1", 0, 9, 2342, 19200300, 100, 1, 1)}, {usual(3, "weir")},
		},
		`1.2.840.113549.1.9.1=#16056140622e63,CN=a\=b \#1,O=Müller\, Söhne \+ Co,C=DE`: {
			{usual(6, "DE")}, {usual(10, "Müller, Söhne + Co")}, {usual(3, "a=b #1")}, {attribute(asn1.TagIA5String, "a@b.c", 1, 2, 840, 113549, 1, 9, 1)},
		},
		`CN=\ x\ ,2.5.4.17=#0c0131,2.5.4.5=#130137`: {{attribute(asn1.TagPrintableString, "7", 2, 5, 4, 5)}, {usual(17, "1")}, {usual(3, " x ")}},
		"CN=b+OU=c,O=a": {{usual(10, "a")}, {usual(3, "b"), usual(11, "c")}},
	} {
		der, err := asn1.Marshal(subject)
		if got := distinguishedName(der); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
