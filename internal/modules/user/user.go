// Package user describes the system's users.
package user

import (
	"errors"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/passwd"
	"github.com/brinemesh/brine/internal/value"
)

// Functions is the user module.
var Functions = []module.Function{
	{Name: "user.info", Params: "name:str, root:str=None", Platforms: []string{"linux", "freebsd"}, ReadOnly: true, Run: info, Doc: "Describe a user, or return an empty dictionary."},
}

func info(c *module.Call) (value.Value, error) {
	entry, err := passwd.Users.Lookup(c.Ctx, c.Str("root"), c.Str("name"))
	if entry == nil {
		return value.NewDict(), err
	}
	groups, err := passwd.GroupsOf(c.Ctx, c.Str("root"), entry)
	uid, badUID := strconv.ParseInt(entry[2], 10, 64)
	gid, badGID := strconv.ParseInt(entry[3], 10, 64)
	described := value.NewDict().Set("gid", value.Int(gid)).Set("groups", value.StrList(groups)).Set("home", value.Str(entry[5])).
		Set("name", value.Str(entry[0])).Set("passwd", value.Str(entry[1])).Set("shell", value.Str(entry[6])).Set("uid", value.Int(uid))
	gecos := entry[4]
	for _, key := range []string{"fullname", "roomnumber", "workphone", "homephone"} {
		var field string
		field, gecos, _ = strings.Cut(gecos, ",")
		described.Set(key, value.Str(field))
	}
	return described.Set("other", value.Str(gecos)), errors.Join(err, badUID, badGID)
}
