package timezone

import (
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "timezone.get_hwclock", Run: function.Plain(getClock), ReadOnly: true,
		Doc: "Return what the hardware clock keeps: UTC or localtime.",
	},
	{
		Name: "timezone.get_offset", Run: formatNow("-0700"), Platforms: function.Unix, ReadOnly: true,
		Doc: "Return the present offset from UTC, such as +0100.",
	},
	{
		Name: "timezone.get_zone", Run: function.Plain(getZone), Platforms: function.Unix, ReadOnly: true,
		Doc: "Return the name of the time zone, such as Europe/Berlin.",
	},
	{
		Name: "timezone.get_zonecode", Run: formatNow("MST"), Platforms: function.Unix, ReadOnly: true,
		Doc: "Return the present abbreviation of the time zone, such as CET.",
	},
	{
		Name: "timezone.set_hwclock", Run: function.With(setClock),
		Doc: "Say what time the hardware clock keeps.",
	},
	{
		Name: "timezone.set_zone", Run: function.With(setZone),
		Doc: "Set the time zone. Programs that run already keep the old one.",
	},
	{
		Name: "timezone.zone_compare", Run: function.With(compareZone), ReadOnly: true,
		Doc: "Report whether the machine's time follows the rules of a zone.",
	},
}

func formatNow(layout string) function.Handler {
	return function.Plain(func(*function.Call) (value.Value, error) {
		zone, err := currentLocation()
		if err != nil {
			return value.None, err
		}
		return value.Str(time.Now().In(zone).Format(layout)), nil
	})
}

func getZone(*function.Call) (value.Value, error) {
	name, err := currentZone()
	return value.Str(name), err
}

type zoneArgs struct {
	Timezone string `arg:"timezone" doc:"the zone, such as Europe/Berlin"`
}

func compareZone(_ *function.Call, args zoneArgs) (value.Value, error) {
	same, err := zoneInUse(args.Timezone)
	return value.Bool(same), err
}

func setZone(c *function.Call, args zoneArgs) (value.Value, error) {
	return value.True, changeZone(c, args.Timezone)
}

func getClock(*function.Call) (value.Value, error) {
	local, err := clockIsLocal()
	if local {
		return value.Str("localtime"), err
	}
	return value.Str("UTC"), err
}

type clockArgs struct {
	Clock string `arg:"clock" doc:"UTC or localtime"`
}

func setClock(c *function.Call, args clockArgs) (value.Value, error) {
	clock := strings.ToLower(args.Clock)
	if clock != "utc" && clock != "localtime" {
		return value.None, function.BadArgument("clock must be UTC or localtime")
	}
	return value.True, changeClock(c, clock == "localtime")
}
