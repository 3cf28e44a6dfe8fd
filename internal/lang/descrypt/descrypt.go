// Package descrypt is the traditional crypt(3), which old htpasswd files hold. It is
// weak, and reads only eight characters: use it to check a password, never to store one.
//
// The salt changes DES's expansion, so crypto/des cannot serve. The tables are those of FIPS 46-3.
package descrypt

import "strings"

const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// Each table lists, for each bit of its result, the bit of its input, counted from the left and from 1.
var (
	choice1 = [...]byte{
		57, 49, 41, 33, 25, 17, 9, 1, 58, 50, 42, 34, 26, 18, 10, 2, 59, 51, 43, 35, 27, 19, 11, 3, 60, 52, 44, 36,
		63, 55, 47, 39, 31, 23, 15, 7, 62, 54, 46, 38, 30, 22, 14, 6, 61, 53, 45, 37, 29, 21, 13, 5, 28, 20, 12, 4,
	}
	choice2 = [...]byte{
		14, 17, 11, 24, 1, 5, 3, 28, 15, 6, 21, 10, 23, 19, 12, 4, 26, 8, 16, 7, 27, 20, 13, 2,
		41, 52, 31, 37, 47, 55, 30, 40, 51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32,
	}
	afterBoxes = [...]byte{
		16, 7, 20, 21, 29, 12, 28, 17, 1, 15, 23, 26, 5, 18, 31, 10,
		2, 8, 24, 14, 32, 27, 3, 9, 19, 13, 30, 6, 22, 11, 4, 25,
	}
	final = [...]byte{
		40, 8, 48, 16, 56, 24, 64, 32, 39, 7, 47, 15, 55, 23, 63, 31,
		38, 6, 46, 14, 54, 22, 62, 30, 37, 5, 45, 13, 53, 21, 61, 29,
		36, 4, 44, 12, 52, 20, 60, 28, 35, 3, 43, 11, 51, 19, 59, 27,
		34, 2, 42, 10, 50, 18, 58, 26, 33, 1, 41, 9, 49, 17, 57, 25,
	}
)

// boxes holds the four rows of each S-box, with a hexadecimal digit for each column.
var boxes = [8][4]uint64{
	{0xe4d12fb83a6c5907, 0x0f74e2d1a6cb9538, 0x41e8d62bfc973a50, 0xfc8249175b3ea06d},
	{0xf18e6b34972dc05a, 0x3d47f28ec01a69b5, 0x0e7ba4d158c6932f, 0xd8a13f42b67c05e9},
	{0xa09e63f51dc7b428, 0xd709346a285ecbf1, 0xd6498f30b12c5ae7, 0x1ad069874fe3b52c},
	{0x7de3069a1285bc4f, 0xd8b56f03472c1ae9, 0xa690cb7df13e5284, 0x3f06a1d8945bc72e},
	{0x2c417ab6853fd0e9, 0xeb2c47d150fa3986, 0x421bad78f9c5630e, 0xb8c71e2d6f09a453},
	{0xc1af92680d34e75b, 0xaf427c9561de0b38, 0x9ef528c3704a1db6, 0x432c95fabe17608d},
	{0x4b2ef08d3c975a61, 0xd0b7491ae35c2f86, 0x14bdc37eaf680592, 0x6bd814a7950fe23c},
	{0xd2846fb1a93e50c7, 0x1fd8a374c56b0e92, 0x7b419ce206adf358, 0x21e74a8dfc90356b},
}

// IsHash reports whether a text has the form of a result of Hash.
func IsHash(text string) bool { return len(text) == 13 && strings.Trim(text, alphabet) == "" }

// Hash hashes a password with the salt of another hash, for which IsHash must hold.
func Hash(password, other string) string {
	// The key is the low seven bits of each of the first eight characters.
	var key uint64
	for i := range min(len(password), 8) {
		key |= uint64(password[i]<<1) << (56 - 8*i)
	}

	// Each of the salt's 12 bits swaps one pair of bits in every round.
	var swaps uint64
	salt := strings.IndexByte(alphabet, other[0]) | strings.IndexByte(alphabet, other[1])<<6
	for bit := range 12 {
		swaps |= uint64((salt>>bit)&1) << (23 - bit)
	}

	// Encrypt a block of zeros 25 times. Between two encryptions, the final and the initial permutation cancel out.
	keys := roundKeys(key)
	var left, right uint64
	for range 25 {
		for _, key := range keys {
			left, right = right, left^feistel(right, key, swaps)
		}
		left, right = right, left
	}

	// The result is the salt, and then the block at six bits for each character.
	block := permute(left<<32|right, 64, final[:])
	text := []byte(other[:2])
	for range 11 {
		text = append(text, alphabet[block>>58])
		block <<= 6
	}
	return string(text)
}

// permute picks the bits that table lists from the low width bits of in.
func permute(in uint64, width byte, table []byte) (out uint64) {
	for _, bit := range table {
		out = (out << 1) | ((in >> (width - bit)) & 1)
	}
	return out
}

// roundKeys is DES's key schedule: the two 28-bit halves of the key rotate left before each round.
func roundKeys(key uint64) (keys [16]uint64) {
	const half = 1<<28 - 1
	chosen := permute(key, 64, choice1[:])
	high, low := chosen>>28, chosen&half

	for i, by := range [16]int{1, 1, 2, 2, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2, 2, 1} {
		high = (high<<by | high>>(28-by)) & half
		low = (low<<by | low>>(28-by)) & half
		keys[i] = permute(high<<28|low, 56, choice2[:])
	}
	return keys
}

// feistel is DES's round function, in which the salt swaps bits between the halves of the expansion.
func feistel(half, key, swaps uint64) uint64 {
	// Expand 32 bits to 48: each group of four gains its neighbour on either side, and the ends wrap around.
	var expanded uint64
	wrapped := (half&1)<<33 | half<<1 | half>>31
	for i := range 8 {
		expanded = expanded<<6 | (wrapped>>(28-4*i))&63
	}

	// To swap two bits is to flip both where they differ.
	differing := (expanded>>24 ^ expanded) & swaps
	expanded ^= differing<<24 ^ differing ^ key

	// Of each six bits, the outer two choose the S-box's row and the inner four its column.
	var boxed uint64
	for i, box := range boxes {
		six := (expanded >> (42 - 6*i)) & 63
		row := (six>>4)&2 | six&1
		column := (six >> 1) & 15
		boxed = boxed<<4 | (box[row]>>(60-4*column))&15
	}
	return permute(boxed, 32, afterBoxes[:])
}
