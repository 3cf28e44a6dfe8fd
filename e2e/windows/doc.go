// Package windows tests the Windows build under Wine, against a Linux controller. The tests skip without the flag -wine.
package windows
