package py

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// IsNumber reports whether v is a bool, an integer or a float.
func IsNumber(v Value) bool {
	switch v.(type) {
	case value.Int, value.Float, value.Bool, *value.BigInt:
		return true
	}
	return false
}

// asBig returns an integer that the caller must not change, or nil.
func asBig(v Value) *big.Int {
	switch v := v.(type) {
	case *value.BigInt:
		return v.Big()
	case value.Int:
		return big.NewInt(int64(v))
	case value.Bool:
		n, _ := AsInt(v)
		return big.NewInt(int64(n))
	}
	return nil
}

// checkBits raises if the product of count integers of this size would pass maxIntBits.
func checkBits(count int64, bits int) {
	if bits > 0 && count > int64(maxIntBits/bits) {
		Raise("%w: an integer may not have more than %d bits", ErrLimit, maxIntBits)
	}
}

func fromBig(n *big.Int) Value {
	checkBits(1, n.BitLen())
	return value.FromBig(n)
}

// ToFloat is Python's float(v).
func ToFloat(v Value) float64 {
	switch v := usable(Defined(v)).(type) {
	case value.Float:
		return float64(v)
	case value.Int:
		return float64(v)
	case value.Bool, *value.BigInt:
		f, _ := asBig(v).Float64()
		if math.IsInf(f, 0) {
			Raise("the integer is too large for a float")
		}
		return f
	case value.Str:
		text, ok := withoutUnderscores(Strip(string(v)))
		f, err := strconv.ParseFloat(text, 64)

		// As in Python, a number out of range is infinite, and the hexadecimal form is not read.
		malformed := err != nil && !errors.Is(err, strconv.ErrRange)
		if !ok || malformed || strings.ContainsAny(text, "xX") {
			Raise("the string is not a number")
		}
		return f
	}

	Raise("a '%s' cannot be converted to a number", v.TypeName())
	return 0
}

// withoutUnderscores drops a number's underscores, and reports whether each stood alone and inside it.
func withoutUnderscores(text string) (string, bool) {
	ok := !strings.HasPrefix(text, "_") && !strings.HasSuffix(text, "_") && !strings.Contains(text, "__")
	return strings.ReplaceAll(text, "_", ""), ok
}

// ToInt is Python's int(v), with the base for a string.
func ToInt(v Value, base int) Value {
	if n := asBig(v); n != nil {
		return value.FromBig(n)
	}
	if text, ok := AsString(v); ok {
		return parseInt(text, base)
	}

	f := ToFloat(v)
	if !isFinite(f) {
		Raise("an infinite or NaN float cannot be an integer")
	}

	n, _ := big.NewFloat(f).Int(nil)
	return value.FromBig(n)
}

// basePrefixes are the prefixes that give a number's base.
var basePrefixes = [...]struct {
	prefix string
	base   int
}{{"0x", 16}, {"0o", 8}, {"0b", 2}}

// parseInt is Python's int(text, base). With base 0, the text's prefix decides.
func parseInt(text string, base int) Value {
	text = strings.ToLower(Strip(text))
	sign := ""
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}

	for _, known := range basePrefixes {
		if rest, ok := strings.CutPrefix(text, known.prefix); ok && (base == 0 || base == known.base) {
			text, base = strings.TrimPrefix(rest, "_"), known.base
		}
	}

	// With no prefix, base 0 means decimal, but allows a leading zero only in zero itself.
	if base == 0 && (!strings.HasPrefix(text, "0") || strings.Trim(text, "0_") == "") {
		base = 10
	}

	// The length is checked before the parse, which is slow for a vast number.
	digits, ok := withoutUnderscores(text)
	if ok && base >= 2 && base <= 36 && len(digits) <= maxIntBits && !strings.ContainsAny(digits, "+-") {
		if n, ok := new(big.Int).SetString(sign+digits, base); ok {
			return fromBig(n)
		}
	}
	return Raise("the string is not an integer")
}

// arithmetic applies a binary operator to two numbers.
func arithmetic(op string, a, b Value) Value {
	if (op[0] == '/' || op == "%") && !value.Truth(b) {
		Raise("division by zero")
	}
	if result, ok := smallArithmetic(op, a, b); ok {
		return result
	}

	// An integer to a negative power is a float.
	x, y := asBig(a), asBig(b)
	if x != nil && y != nil && (op != "**" || y.Sign() >= 0) {
		return integerArithmetic(op, x, y)
	}
	return value.Float(floatArithmetic(op, ToFloat(a), ToFloat(b)))
}

// smallArithmetic is the fast path for integers of 32 bits, whose results cannot overflow an Int.
func smallArithmetic(op string, a, b Value) (value.Int, bool) {
	x, xIsInt := a.(value.Int)
	y, yIsInt := b.(value.Int)
	if !xIsInt || !yIsInt || x != value.Int(int32(x)) || y != value.Int(int32(y)) {
		return 0, false
	}

	switch {
	case op == "+":
		return x + y, true
	case op == "-":
		return x - y, true
	case op == "*":
		return x * y, true
	case op == "%" && x >= 0 && y > 0: // with other signs, Go and Python differ
		return x % y, true
	}
	return 0, false
}

func integerArithmetic(op string, x, y *big.Int) Value {
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/":
		// A ratio is rounded only once, however large its parts are.
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if x.Sign() == 0 {
			f = math.Copysign(0, float64(y.Sign()))
		}
		return value.Float(f)
	case "**":
		// The size is checked first, since the work alone could take hours.
		exponent := int64(math.MaxInt64)
		if y.IsInt64() {
			exponent = y.Int64()
		}
		checkBits(exponent, x.BitLen()-1)
		z.Exp(x, y, nil)
	default: // "//" and "%"
		// Python rounds the quotient down, where Go rounds toward zero.
		_, remainder := z.QuoRem(x, y, new(big.Int))
		if remainder.Sign()*y.Sign() < 0 {
			z.Sub(z, big.NewInt(1))
			remainder.Add(remainder, y)
		}
		if op == "%" {
			z = remainder
		}
	}

	return fromBig(z)
}

func floatArithmetic(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		z := math.Pow(x, y)
		if isFinite(x) && isFinite(y) && !isFinite(z) {
			Raise("the power is not a finite real number")
		}
		return z
	}

	// What is left is "//" and "%". In Python, a remainder has the sign of the divisor.
	remainder := math.Mod(x, y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
	}
	if op == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(math.Round((x-remainder)/y), x/y)
}

// Round is Python's round(v, digits), which takes a tie to the even neighbour.
func Round(v Value, digits int) Value {
	// No float has this many digits after its point.
	const beyondAnyFloat = 1100

	if !IsNumber(v) {
		Raise("a '%s' cannot be rounded", Defined(v).TypeName())
	}
	f, isFloat := v.(value.Float)
	if isFloat && !isFinite(float64(f)) {
		return v
	}

	// The work is done on the exact value: 2.675 is a little less than it looks, and rounds to 2.67.
	exact := new(big.Rat)
	if isFloat {
		exact.SetFloat64(float64(f))
	} else {
		exact.SetInt(asBig(v))
	}

	scale := powerOfTen(max(-maxIntBits, min(digits, beyondAnyFloat)))
	exact.Mul(exact, scale)
	exact.SetInt(roundHalfToEven(exact))
	exact.Quo(exact, scale)

	if !isFloat {
		return fromBig(exact.Num())
	}

	rounded, _ := exact.Float64()
	return value.Float(math.Copysign(rounded, float64(f)))
}

func powerOfTen(exponent int) *big.Rat {
	magnitude := big.NewInt(int64(max(exponent, -exponent)))
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), magnitude, nil))
	if exponent < 0 {
		power.Inv(power)
	}
	return power
}

func roundHalfToEven(x *big.Rat) *big.Int {
	floor, remainder := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int))

	// Twice the remainder is above, at or below the denominator as the fraction is to a half.
	side := remainder.Lsh(remainder, 1).Cmp(x.Denom())
	if side > 0 || side == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return floor
}

// numberAttr returns an attribute or a method of a number, or nil.
func numberAttr(v Value, name string) Value {
	constant := func(result Value) Value { return Method(name, "", func(*Call) Value { return result }) }

	n := asBig(v) // nil for a float
	switch {
	case name == "real" || name == "numerator" && n != nil:
		return Signed("+", v)
	case name == "imag" && n != nil:
		return value.Int(0)
	case name == "imag":
		return value.Float(0)
	case name == "denominator" && n != nil:
		return value.Int(1)
	case name == "conjugate":
		return constant(Signed("+", v))
	case name == "bit_length" && n != nil:
		return constant(value.Int(n.BitLen()))
	case name == "bit_count" && n != nil:
		return constant(value.Int(strings.Count(n.Text(2), "1")))
	case name == "is_integer" && n == nil:
		return constant(value.Bool(math.Mod(ToFloat(v), 1) == 0))
	case name == "as_integer_ratio" && n != nil:
		return constant(value.Tuple{value.FromBig(n), value.Int(1)})
	case name == "as_integer_ratio":
		if exact := new(big.Rat).SetFloat64(ToFloat(v)); exact != nil {
			return constant(value.Tuple{value.FromBig(exact.Num()), value.FromBig(exact.Denom())})
		}
	}

	return nil
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }
