package function

import (
	"math"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

var mathFunctions = []Definition{
	{Signature: "ABS(x number) number", Description: "The size without the sign.", Example: "ABS(-7)", Result: "7", kernel: stateless(absolute)},
	{Signature: "SIGN(x number) BIGINT", Description: "-1, 0 or 1.", Example: "SIGN(-0.5)", Result: "-1", kernel: counted(sign)},
	{
		Signature: "ROUND(x number[, places BIGINT]) number", Description: "Rounds to the nearest, and a half away from zero. Negative places are before the point.",
		Example: "ROUND(2.675, 2)", Result: "2.68", kernel: rounding(value.HalfAway, math.Round), typed: roundedType,
	},
	{
		Signature: "TRUNC(x number[, places BIGINT]) number", Description: "Rounds toward zero.",
		Example: "TRUNC(-1299, -2)", Result: "-1200", kernel: rounding(value.TowardZero, math.Trunc), typed: roundedType,
	},
	{
		Signature: "FLOOR(x number) number", Description: "Rounds down to a whole number.",
		Example: "FLOOR(-1.5)", Result: "-2", kernel: rounding(value.Floor, math.Floor), typed: roundedType,
	},
	{
		Signature: "CEIL(x number) number", Aliases: []string{"CEILING"}, Description: "Rounds up to a whole number.",
		Example: "CEIL(1.2)", Result: "2", kernel: rounding(value.Ceiling, math.Ceil), typed: roundedType,
	},
	{Signature: "MOD(x number, y number) number", Description: "`x % y`: the remainder, with the sign of x.", Example: "MOD(-7, 3)", Result: "-1", Op: expr.Modulo},
	{Signature: "DIV(x number, y number) number", Description: "`x DIV y`: the quotient, rounded toward zero.", Example: "DIV(7, 2)", Result: "3", Op: expr.IntDivide},
	{Signature: "GCD(a BIGINT, b BIGINT) BIGINT", Description: "The greatest common divisor.", Example: "GCD(12, 18)", Result: "6", kernel: stateless(gcd)},
	{Signature: "LCM(a BIGINT, b BIGINT) BIGINT", Description: "The least common multiple.", Example: "LCM(4, 6)", Result: "12", kernel: stateless(lcm)},
	{
		Signature: "POWER(x DOUBLE, y DOUBLE) DOUBLE", Aliases: []string{"POW"}, Description: "x to the power y. Also `x ^ y`.",
		Example: "POWER(2, 10)", Result: "1024", kernel: binary(math.Pow),
	},
	{Signature: "SQRT(x DOUBLE) DOUBLE", Description: "The square root.", Example: "SQRT(6.25)", Result: "2.5", kernel: unary(math.Sqrt)},
	{Signature: "CBRT(x DOUBLE) DOUBLE", Description: "The cube root.", Example: "CBRT(-27)", Result: "-3", kernel: unary(math.Cbrt)},
	{Signature: "EXP(x DOUBLE) DOUBLE", Description: "e to the power x.", Example: "EXP(0)", Result: "1", kernel: unary(math.Exp)},
	{Signature: "LN(x DOUBLE) DOUBLE", Description: "The natural logarithm.", Example: "LN(1)", Result: "0", kernel: unary(math.Log)},
	{Signature: "LOG10(x DOUBLE) DOUBLE", Aliases: []string{"LOG"}, Description: "The logarithm to base 10.", Example: "LOG10(1000)", Result: "3", kernel: unary(log10)},
	{Signature: "LOG2(x DOUBLE) DOUBLE", Description: "The logarithm to base 2.", Example: "LOG2(4096)", Result: "12", kernel: unary(math.Log2)},
	{Signature: "LOG(base DOUBLE, x DOUBLE) DOUBLE", Description: "The logarithm to a base.", Example: "LOG(5, 125)", Result: "3", kernel: binary(logarithm)},
	{
		Signature: "PI() DOUBLE", Description: "The ratio of a circle's circumference to its diameter.", Example: "PI()", Result: "3.141592653589793",
		kernel: stateless(func(c *operands, row int) error { return setReal(c, row, math.Pi) }),
	},
	{
		Signature: "DEGREES(radians DOUBLE) DOUBLE", Description: "An angle in degrees.", Example: "DEGREES(PI())", Result: "180",
		kernel: unary(func(x float64) float64 { return x / radiansPerDegree }),
	},
	{
		Signature: "RADIANS(degrees DOUBLE) DOUBLE", Description: "An angle in radians.", Example: "RADIANS(180) = PI()", Result: "true",
		kernel: unary(func(x float64) float64 { return x * radiansPerDegree }),
	},
	{Signature: "SIN(radians DOUBLE) DOUBLE", Description: "The sine.", Example: "SIN(PI() / 2)", Result: "1", kernel: unary(math.Sin)},
	{Signature: "COS(radians DOUBLE) DOUBLE", Description: "The cosine.", Example: "COS(PI())", Result: "-1", kernel: unary(math.Cos)},
	{Signature: "TAN(radians DOUBLE) DOUBLE", Description: "The tangent.", Example: "ROUND(TAN(1), 3)", Result: "1.557", kernel: unary(math.Tan)},
	{Signature: "ASIN(x DOUBLE) DOUBLE", Description: "The angle with that sine.", Example: "DEGREES(ASIN(1))", Result: "90", kernel: unary(math.Asin)},
	{Signature: "ACOS(x DOUBLE) DOUBLE", Description: "The angle with that cosine.", Example: "ACOS(1)", Result: "0", kernel: unary(math.Acos)},
	{Signature: "ATAN(x DOUBLE) DOUBLE", Description: "The angle with that tangent.", Example: "DEGREES(ATAN(1))", Result: "45", kernel: unary(math.Atan)},
	{
		Signature: "ATAN2(y DOUBLE, x DOUBLE) DOUBLE", Description: "The angle of the point (x, y).",
		Example: "DEGREES(ATAN2(1, -1))", Result: "135", kernel: binary(math.Atan2),
	},
	{Signature: "SINH(x DOUBLE) DOUBLE", Description: "The hyperbolic sine.", Example: "ROUND(SINH(1), 3)", Result: "1.175", kernel: unary(math.Sinh)},
	{Signature: "COSH(x DOUBLE) DOUBLE", Description: "The hyperbolic cosine.", Example: "COSH(0)", Result: "1", kernel: unary(math.Cosh)},
	{Signature: "TANH(x DOUBLE) DOUBLE", Description: "The hyperbolic tangent.", Example: "TANH(100)", Result: "1", kernel: unary(math.Tanh)},
	{
		Signature: "ISNAN(x DOUBLE) BOOLEAN", Description: "Whether x is NaN.", Example: "ISNAN(CAST('NaN' AS DOUBLE))", Result: "true",
		kernel: tested(func(c *operands, row int) bool { return math.IsNaN(c.Float(0, row)) }),
	},
	{
		Signature:   "WIDTH_BUCKET(x DOUBLE, low DOUBLE, high DOUBLE, count BIGINT) BIGINT",
		Description: "Which of count equal buckets from low to high holds x, from 1. Outside them it is 0 or count + 1.",
		Example:     "WIDTH_BUCKET(37, 0, 100, 10)", Result: "4", kernel: stateless(widthBucket),
	},
	{
		Signature:   "GREAT_CIRCLE_DISTANCE(lat1 DOUBLE, lon1 DOUBLE, lat2 DOUBLE, lon2 DOUBLE) DOUBLE",
		Description: "Kilometres between two places given in degrees, on a sphere with the Earth's mean radius, 6371.0088 km.",
		Example:     "ROUND(GREAT_CIRCLE_DISTANCE(52.52, 13.405, 48.857, 2.352))", Result: "877", kernel: stateless(greatCircle),
	},
}
