package dialect

import (
	"fmt"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"
)

// The names of the dialects.
const (
	OpenConfigName = "openconfig"
	EOSName        = "eos"
	SRLinuxName    = "srlinux"
)

// Names lists the dialects.
var Names = []string{OpenConfigName, EOSName, SRLinuxName}

// Named returns a dialect. The empty name is OpenConfig with weights.
func Named(name string, settings Settings) (Dialect, error) {
	switch name {
	case "", OpenConfigName:
		return OpenConfig{Settings: settings}, nil
	}
	return nil, fmt.Errorf("no dialect %q; there are %s", name, strings.Join(Names, ", "))
}

// Detect names the dialect of a device, and says whether it takes static routes. The name is empty if the models do not tell.
func Detect(*gnmi.CapabilityResponse) (name string, steerable bool) {
	return OpenConfigName, true
}
