package worker

import "os"

// takePipe keeps the pipe from whatever else would print.
func takePipe() (in, out *os.File, err error) {
	in, out = os.Stdin, os.Stdout
	os.Stdout = os.Stderr
	return in, out, nil
}

func nameProcess(string) {}
