package file

import "github.com/brinemesh/brine/internal/module"

var systemFunctions []module.Function
