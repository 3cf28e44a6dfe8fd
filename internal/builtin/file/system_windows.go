package file

import "github.com/brinemesh/brine/internal/function"

var systemFunctions []function.Function
