package function

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

const (
	radiansPerDegree = math.Pi / 180
	earthRadius      = 6371.0088
)

var (
	errUndefined = errors.New("it is not defined for that value")
	errOverflow  = errors.New("the result is out of range")
	errBuckets   = errors.New("it needs a count above zero, and two different, finite bounds")
	errLatitude  = errors.New("a latitude must be from -90 to 90")
)

// setReal fails on a NaN or an infinity, unless the arguments had one to pass on.
func setReal(c *operands, row int, result float64) error {
	c.Out.SetFloat(row, result)
	if !math.IsNaN(result) && !math.IsInf(result, 0) {
		return nil
	}
	for i := range c.Args {
		if x := c.Float(i, row); math.IsNaN(x) || math.IsInf(x, 0) && !math.IsNaN(result) {
			return nil
		}
	}
	if math.IsNaN(result) {
		return errUndefined
	}
	return errOverflow
}

func unary(f func(float64) float64) maker {
	return stateless(func(c *operands, row int) error { return setReal(c, row, f(c.Float(0, row))) })
}

func binary(f func(x, y float64) float64) maker {
	return stateless(func(c *operands, row int) error { return setReal(c, row, f(c.Float(0, row), c.Float(1, row))) })
}

// log10 is exact for powers of ten, where math.Log10 is not, so that FLOOR of it counts digits.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func logarithm(base, x float64) float64 {
	if base == 0 || base == 1 {
		return math.NaN()
	}
	result := math.Log(x) / math.Log(base)
	if whole := math.Round(result); math.Pow(base, whole) == x {
		return whole
	}
	return result
}

func absolute(c *operands, row int) error {
	switch x, out := c.Args[0], c.Out; {
	case x.HoldsFloat(row):
		out.Copy(row, x, row)
		out.Floats[row] = math.Abs(x.Floats[row])
		return nil
	default:
		return setExact(out, row, x.Digits(row).Abs())
	}
}

// setExact sets a BIGINT, a NUMBER or a DECIMAL to digits that have its scale.
func setExact(out *value.Column, row int, x value.Int128) error {
	n, ok := x.Int64()
	switch {
	case out.Type.Kind() == value.DecimalKind:
		out.SetDecimal(row, x)
		ok = x.Fits(out.Type.Precision())
	case out.Type == value.Number:
		out.SetNumberInt(row, n)
	default:
		out.SetInt(row, n)
	}
	if !ok {
		return errOverflow
	}
	return nil
}

func sign(c *operands, row int) int {
	if x := c.Float(0, row); !math.IsNaN(x) {
		return cmp.Compare(x, 0)
	}
	return 0
}

// roundedType drops the digits of a DECIMAL that are known to become zero, and leaves room for a carry.
func roundedType(args []*expr.Expr) value.Type {
	t := args[0].Type
	if t.Kind() != value.DecimalKind {
		return t
	}
	whole, scale := expr.DecimalDigits(t)
	if len(args) == 1 {
		scale = 0
	} else if places := &args[1].Value; args[1].Op == expr.Constant && !places.Null[0] {
		scale = int(min(max(places.Ints[0], 0), int64(scale)))
	}
	return value.DecimalOf(min(whole+1+scale, value.MaxDigits), scale)
}

// maxPlaces is past the digits of any DOUBLE.
const maxPlaces = 400

func rounding(mode value.Rounding, toWhole func(float64) float64) maker {
	return stateless(func(c *operands, row int) (err error) {
		x, out, places := c.Args[0], c.Out, int(max(min(intOr(c, 1, row, 0), maxPlaces), -maxPlaces))
		if x.HoldsFloat(row) {
			if out.Copy(row, x, row); places == 0 {
				out.Floats[row] = toWhole(x.Floats[row])
			} else {
				out.Floats[row], err = roundFloat(x.Floats[row], places, mode)
			}
			out.Floats[row] += 0 // -0 would be written with its sign
			return err
		}
		places = min(places, x.Type.Scale())
		digits, _ := x.Digits(row).Shift(places-x.Type.Scale(), mode)
		digits, ok := digits.Shift(out.Type.Scale()-places, mode)
		if !ok {
			return errOverflow
		}
		return setExact(out, row, digits)
	})
}

// roundFloat rounds the digits that f is written with, so that 2.675 is not taken for 2.67499...
func roundFloat(f float64, places int, mode value.Rounding) (float64, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return f, nil
	}
	const shown = 16 // digits after the first, at most
	var buffer [40]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64), []byte("e"))
	digits, _, _ := value.ParseDecimal(mantissa, floatDigits)
	exponent, _ := value.ParseBigint(power)
	scale := shown - int(exponent)
	if places >= scale {
		return f, nil
	}
	digits, _ = digits.Shift(places-scale, mode)
	return value.ParseDouble(strconv.AppendInt(append(digits.Append(buffer[:0], 0), 'e'), int64(-places), 10))
}

var floatDigits = value.DecimalOf(17, 16)

func divisor(c *operands, row int) (a, b, common uint64) {
	a, b = c.Args[0].Digits(row).Abs().Lo, c.Args[1].Digits(row).Abs().Lo
	common = a
	for rest := b; rest != 0; {
		common, rest = rest, common%rest
	}
	return a, b, common
}

func gcd(c *operands, row int) error {
	_, _, common := divisor(c, row)
	return setExact(c.Out, row, value.Int128{Lo: common})
}

func lcm(c *operands, row int) error {
	a, b, common := divisor(c, row)
	product, _ := value.Int128{Lo: a / max(common, 1)}.Mul(value.Int128{Lo: b})
	return setExact(c.Out, row, product)
}

func widthBucket(c *operands, row int) error {
	x, low, high, count := c.Float(0, row), c.Float(1, row), c.Float(2, row), c.Int(3, row)
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch width := high - low; {
	case count < 1 || count == math.MaxInt64 || width == 0 || math.IsNaN(width) || math.IsInf(width, 0):
		return errBuckets
	case math.IsNaN(x):
		return errUndefined
	case x < low:
		c.Out.SetInt(row, 0)
	case x >= high:
		c.Out.SetInt(row, count+1)
	default:
		bucket, ok := value.WholeFloat(math.Floor(float64(count) * (x - low) / width))
		if c.Out.SetInt(row, min(bucket+1, count)); !ok {
			return errOverflow
		}
	}
	return nil
}

// greatCircle uses the haversine formula.
func greatCircle(c *operands, row int) error {
	if math.Abs(c.Float(0, row)) > 90 || math.Abs(c.Float(2, row)) > 90 {
		return errLatitude
	}
	lat1, lat2 := c.Float(0, row)*radiansPerDegree, c.Float(2, row)*radiansPerDegree
	north, east := math.Sin((lat2-lat1)/2), math.Sin((c.Float(3, row)-c.Float(1, row))*radiansPerDegree/2)
	h := north*north + math.Cos(lat1)*math.Cos(lat2)*east*east
	return setReal(c, row, 2*earthRadius*math.Asin(math.Sqrt(min(h, 1))))
}
