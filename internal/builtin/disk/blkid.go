package disk

import (
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// runBlkid takes it for no failure that no device fits.
func runBlkid(c *function.Call, args ...string) (string, error) {
	const nothingFound = 2

	output, err := systool.Run(c.Ctx, append([]string{"blkid"}, args...)...)
	if systool.Exited(err, nothingFound) {
		return output, nil
	}
	return output, err
}

type blkidArgs struct {
	Device function.Opt[string] `arg:"device=None" doc:"describe only this device, such as /dev/sda1"`
	Token  function.Opt[string] `arg:"token=None" doc:"without device, describe only those with this tag, such as TYPE=ext4"`
}

func blkid(c *function.Call, a blkidArgs) (value.Value, error) {
	args := []string{"-o", "export"}
	switch {
	case a.Device.Set:
		args = append(args, "--", a.Device.Value)
	case a.Token.Set:
		args = append(args, "-t", a.Token.Value)
	}

	output, err := runBlkid(c, args...)
	if err != nil {
		return nil, err
	}

	// Each device's tags follow its DEVNAME line.
	devices, tags := value.NewDict(), value.NewDict()
	unescape := strings.NewReplacer(`\\`, `\`, `\`, "")
	for _, line := range linefile.SplitLines(output) {
		key, text, isTag := strings.Cut(unescape.Replace(line), "=")
		switch {
		case key == "DEVNAME":
			tags = value.NewDict()
			devices.Set(text, tags)
		case isTag:
			tags.Set(key, value.Str(text))
		}
	}
	return devices, nil
}

type fsTypeArgs struct {
	Device string `arg:"device" doc:"the device, such as /dev/sda1"`
}

func fsType(c *function.Call, a fsTypeArgs) (value.Value, error) {
	output, err := runBlkid(c, "-o", "value", "-s", "TYPE", "--", a.Device)
	return value.Str(output), err
}
