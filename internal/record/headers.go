package record

// EachHeader visits a record's headers in order, up to any damage. A null value is nil.
func EachHeader(headers []byte, visit func(name, content []byte)) {
	for rest := skipCount(headers); len(rest) > 0; {
		var name, content []byte
		name, rest = cutBytes(rest)
		if content, rest = cutBytes(rest); rest != nil {
			visit(name, content)
		}
	}
}
