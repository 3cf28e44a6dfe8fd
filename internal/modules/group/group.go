// Package group describes the system's groups.
package group

import (
	"strconv"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/passwd"
	"github.com/brinemesh/brine/internal/value"
)

// Functions is the group module.
var Functions = []module.Function{
	{Name: "group.info", Params: "name:str, root:str=None", Platforms: []string{"linux", "freebsd"}, ReadOnly: true, Run: info, Doc: "Describe a group, or return an empty dictionary."},
}

func info(c *module.Call) (value.Value, error) {
	entry, err := passwd.Groups.Lookup(c.Ctx, c.Str("root"), c.Str("name"))
	if entry == nil {
		return value.NewDict(), err
	}
	gid, err := strconv.ParseInt(entry[2], 10, 64)
	return value.NewDict().Set("name", value.Str(entry[0])).Set("passwd", value.Str(entry[1])).
		Set("gid", value.Int(gid)).Set("members", value.StrList(passwd.Members(entry))), err
}
