package function

// RetcodeSoftFailure marks a failure that Salt reports with retcode 0, such as cp.get_file of a missing source.
// A command that runs under one of Salt's names counts it as 0. No program exits with it, and as a status it is 1.
const RetcodeSoftFailure = 256 + RetcodeFailed
