package partial

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
)

// maxDepth stops at a value that refers to itself.
const maxDepth = 10_000

var (
	errDeep    = fmt.Errorf("it is nested past the limit of %d levels, or refers to itself", maxDepth)
	errDamaged = errors.New("the bytes are not a value of its type")
)

// pass is one walk over a value and its bytes. After an error it does nothing more.
type pass struct {
	bytes []byte
	// size is about how much memory the value takes.
	size, depth int
	err         error
}

// Append stores what pointer points to, and says about how much memory that takes.
func (c *Codec) Append(dst []byte, pointer any) (_ []byte, size int, err error) {
	w := pass{bytes: dst, size: int(c.root.t.Size())}
	w.write(c.root, reflect.ValueOf(pointer).Elem())
	return w.bytes, w.size, w.err
}

// Read fills the zero value that pointer points to, and keeps nothing of stored.
func (c *Codec) Read(stored []byte, pointer any) (size int, err error) {
	r := pass{bytes: stored, size: int(c.root.t.Size())}
	if r.read(c.root, reflect.ValueOf(pointer).Elem()); len(r.bytes) > 0 {
		r.fail(errDamaged)
	}
	return r.size, r.err
}

func (s *pass) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// inner is a struct's field or an array's element, which can be read and set even if it is not exported.
func (p *part) inner(v reflect.Value, i int) (*part, reflect.Value) {
	if v.Kind() != reflect.Struct {
		return p.parts[0], v.Index(i)
	}
	f := v.Field(i)
	if !f.CanSet() {
		f = reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
	}
	return p.parts[i], f
}

// length is how many of inner there are.
func (p *part) length(v reflect.Value) int {
	if v.Kind() == reflect.Struct {
		return len(p.parts)
	}
	return v.Len()
}

// weigh counts the memory behind a slice, a pointer or a map with n elements.
func (s *pass) weigh(p *part, n int) {
	if each := int(p.parts[0].t.Size()); p.t.Kind() != reflect.Map {
		s.size += n * each
	} else {
		s.size += 48 + 2*max(n, 4)*(each+int(p.parts[1].t.Size())+1)
	}
}

func (s *pass) number(n uint64) { s.bytes = binary.AppendUvarint(s.bytes, n) }

func (s *pass) write(p *part, v reflect.Value) {
	if s.depth++; s.depth > maxDepth {
		s.fail(errDeep)
	}
	switch kind := v.Kind(); {
	case s.err != nil:
	case p.marshals:
		own, err := v.Addr().Interface().(marshaler).MarshalBinary()
		s.number(uint64(len(own)))
		s.bytes, s.size, s.err = append(s.bytes, own...), s.size+2*len(own), err
	case v.CanInt():
		s.bytes = binary.AppendVarint(s.bytes, v.Int())
	case v.CanUint():
		s.number(v.Uint())
	case v.CanFloat():
		s.bytes = binary.BigEndian.AppendUint64(s.bytes, math.Float64bits(v.Float()))
	case kind == reflect.String:
		s.number(uint64(v.Len()))
		s.bytes, s.size = append(s.bytes, v.String()...), s.size+v.Len()
	case kind == reflect.Bool && v.Bool():
		s.number(1)
	case kind == reflect.Struct, kind == reflect.Array:
		s.writeInner(p, v)
	case v.IsZero(): // false, or nil
		s.number(0)
	case kind == reflect.Pointer:
		s.number(1)
		s.weigh(p, 1)
		s.write(p.parts[0], v.Elem())
	case kind == reflect.Slice:
		s.number(uint64(v.Len()) + 1)
		s.weigh(p, v.Len())
		s.writeInner(p, v)
	default:
		s.number(uint64(v.Len()) + 1)
		s.weigh(p, v.Len())
		key, element := reflect.New(p.parts[0].t).Elem(), reflect.New(p.parts[1].t).Elem()
		for at := v.MapRange(); at.Next(); {
			key.SetIterKey(at)
			element.SetIterValue(at)
			s.write(p.parts[0], key)
			s.write(p.parts[1], element)
		}
	}
	s.depth--
}

func (s *pass) writeInner(p *part, v reflect.Value) {
	for i := range p.length(v) {
		s.write(p.inner(v, i))
	}
}

func (s *pass) take(n uint64) (taken []byte) {
	if n > uint64(len(s.bytes)) {
		s.fail(errDamaged)
		return nil
	}
	taken, s.bytes = s.bytes[:n], s.bytes[n:]
	return taken
}

func (s *pass) takeNumber() uint64 {
	n, size := binary.Uvarint(s.bytes)
	if size <= 0 {
		s.fail(errDamaged)
		return 0
	}
	s.bytes = s.bytes[size:]
	return n
}

func (s *pass) read(p *part, v reflect.Value) {
	if s.depth++; s.depth > maxDepth {
		s.fail(errDeep)
	}
	switch kind := v.Kind(); {
	case s.err != nil:
	case p.marshals:
		if own := s.take(s.takeNumber()); s.err == nil {
			s.size, s.err = s.size+2*len(own), v.Addr().Interface().(marshaler).UnmarshalBinary(bytes.Clone(own))
		}
	case v.CanInt():
		n := s.takeNumber()
		v.SetInt(int64(n>>1) ^ -int64(n&1))
	case v.CanUint():
		v.SetUint(s.takeNumber())
	case v.CanFloat():
		if bits := s.take(8); bits != nil {
			v.SetFloat(math.Float64frombits(binary.BigEndian.Uint64(bits)))
		}
	case kind == reflect.String:
		v.SetString(string(s.take(s.takeNumber())))
		s.size += v.Len()
	case kind == reflect.Bool:
		v.SetBool(s.takeNumber() != 0)
	case kind == reflect.Struct, kind == reflect.Array:
		s.readInner(p, v)
	default:
		if n := s.takeNumber(); n > 0 {
			s.readElements(p, v, n-1)
		}
	}
	s.depth--
}

func (s *pass) readInner(p *part, v reflect.Value) {
	for i := 0; i < p.length(v) && s.err == nil; i++ {
		s.read(p.inner(v, i))
	}
}

// readElements fills a pointer, a slice or a map that is not nil.
func (s *pass) readElements(p *part, v reflect.Value, n uint64) {
	if n > math.MaxInt32 || n > uint64(len(s.bytes))+1 && (p.parts[0].t.Size() > 0 || v.Kind() == reflect.Map) {
		s.fail(errDamaged)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(p.parts[0].t))
		s.weigh(p, 1)
		s.read(p.parts[0], v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(p.t, int(n), int(n)))
		s.weigh(p, int(n))
		s.readInner(p, v)
	default:
		v.Set(reflect.MakeMapWithSize(p.t, int(n)))
		s.weigh(p, int(n))
		key, element := reflect.New(p.parts[0].t).Elem(), reflect.New(p.parts[1].t).Elem()
		for ; n > 0 && s.err == nil; n-- {
			key.SetZero()
			element.SetZero()
			s.read(p.parts[0], key)
			s.read(p.parts[1], element)
			v.SetMapIndex(key, element)
		}
	}
}
