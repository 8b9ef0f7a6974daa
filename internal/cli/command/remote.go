package command

import (
	"bytes"
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/locate"
	"github.com/twinroute/twinroute/internal/format/textfile"
)

// APIFlag lets a command ask a controller by its address.
func APIFlag(cmd *cobra.Command) {
	cmd.Flags().String("api", "", "ask the controller at `URL`, with the token of the config or of TWINROUTE_API_TOKEN")
}

// RemoteOperator returns nil without --api.
func RemoteOperator(cmd *cobra.Command) (*api.Client, error) {
	address, _ := cmd.Flags().GetString("api")
	if address == "" {
		return nil, nil
	}
	// Not repeated in the error, since it may hold a password or the token.
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.Contains(address, "?") {
		return nil, Usagef("--api must be a URL such as https://twinroute.example.net:9340, with no login and no query")
	} else if strings.Contains(address, "#") {
		return nil, Usagef("--api takes the page's link only up to its last /; put the token in TWINROUTE_API_TOKEN")
	}
	token, err := remoteToken(cmd)
	if token == "" {
		if contact, here := locate.Machine().At(address, sourceOf(cmd)); here {
			return api.NewClient(asOperator(cmd, contact)), nil
		}
	}
	if err != nil {
		return nil, err
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	if token != "" && parsed.Scheme == "http" && !ip.IsLoopback() && parsed.Hostname() != "localhost" {
		Warn(cmd, "--api has no TLS, so the token crosses the network in the clear")
	}
	return api.NewClient(api.Contact{URL: address, Token: token}), nil
}

// remoteToken needs no config, since an operator's own machine may have none.
func remoteToken(cmd *cobra.Command) (config.Secret, error) {
	if cmd.Flags().Changed("config") {
		c, err := LoadConfig(cmd)
		if err != nil {
			return "", err
		}
		return c.API.Token, nil
	}
	return environmentToken()
}

func environmentToken() (config.Secret, error) {
	token, path := os.Getenv("TWINROUTE_API_TOKEN"), os.Getenv("TWINROUTE_API_TOKEN_FILE")
	if token != "" || path == "" {
		return config.Secret(token), nil
	}
	text, err := textfile.Read(path)
	return config.Secret(bytes.TrimSpace(text)), err
}

// asOperator swaps a controller's own token for the environment's, if the controller knows that as a named operator's.
// Any other token is passed over, since it may be meant for another controller.
func asOperator(cmd *cobra.Command, local api.Contact) api.Contact {
	own := local
	if own.Token, _ = environmentToken(); own.Token == "" {
		return local
	}
	about, err := api.NewClient(own).About(cmd.Context())
	if err != nil || about.Operator == "" || about.Operator == config.SharedOperator {
		return local
	}
	return own
}

// LocalController returns the controller on this machine that ConfigFlags name, or nil if there is none.
// The config is loaded only if that takes it.
func LocalController(cmd *cobra.Command, load func() (*config.Config, error)) (*locate.Controller, error) {
	if err := checkConfigFlags(cmd); err != nil {
		return nil, err
	}
	running, err := locate.Machine().Find(cmd.Context(), locate.Query{Source: sourceOf(cmd), Load: load})
	if running != nil {
		running.Contact = asOperator(cmd, running.Contact)
		running.Client = api.NewClient(running.Contact)
	}
	return running, err
}

// LazyConfig returns a function that loads the config at its first call, since a pipe can be read only once.
func LazyConfig(cmd *cobra.Command) func() (*config.Config, error) {
	return sync.OnceValues(func() (*config.Config, error) { return LoadConfig(cmd) })
}

func sourceOf(cmd *cobra.Command) locate.Source {
	clab := cmp.Or(flagText(cmd, "clab"), os.Getenv("TWINROUTE_CLAB"))
	onos := cmp.Or(flagText(cmd, "onos"), os.Getenv("TWINROUTE_ONOS_URL"))
	return locate.NewSource(flagText(cmd, "config"), clab, onos)
}
