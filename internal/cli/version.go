package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/agent"
	"github.com/twinroute/twinroute/internal/cli/command"
)

// releaseVersion is set by a release's linker, to the version in its archives' names.
var releaseVersion string

type versionJSON struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitzero"`
	// Modified says that the files differed from the commit.
	Modified bool           `json:"modified,omitzero"`
	Go       string         `json:"go"`
	Platform string         `json:"platform"`
	Formats  formatVersions `json:"formats"`
}

// formatVersions are those that this build writes, and the newest that it reads.
type formatVersions struct {
	Network     int `json:"network"`
	Config      int `json:"config"`
	AgentConfig int `json:"agent_config"`
	DataSet     int `json:"data_set"`
	Journal     int `json:"journal"`
	Predictor   int `json:"predictor"`
	Policy      int `json:"policy"`
}

// writtenFormats is held by a test to the files themselves, since most packages keep their number private.
var writtenFormats = formatVersions{Network: 2, Config: config.Version, AgentConfig: agent.ConfigVersion, DataSet: 1, Journal: 1, Predictor: 2, Policy: 2}

// pseudoVersion ends in a commit, which is all that a module's download knows of it.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`)

func versionOf(build *debug.BuildInfo, release string) versionJSON {
	v := versionJSON{Version: cmp.Or(release, build.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Formats: writtenFormats}
	if parts := pseudoVersion.FindStringSubmatch(build.Main.Version); parts != nil {
		v.Commit = parts[1]
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			v.Commit = setting.Value
		case "vcs.modified":
			v.Modified = setting.Value == "true"
		}
	}
	return v
}

func thisVersion() versionJSON {
	build, _ := debug.ReadBuildInfo()
	return versionOf(cmp.Or(build, new(debug.BuildInfo)), releaseVersion)
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this build's version, and those of the files that it writes",
		Example: "  twinroute version\n  twinroute version --json",
		Args:    command.Arguments(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return command.Show(cmd, thisVersion(), describeVersion) },
	}
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func describeVersion(v versionJSON) string {
	var f command.Facts
	f.Add("twinroute", v.Version)
	if v.Modified {
		v.Commit += ", with changes"
	}
	f.Add("commit", v.Commit)
	f.Add("built with", v.Go+" for "+v.Platform)
	n := v.Formats
	f.Add("formats", fmt.Sprintf("network %d, config %d, agent's config %d, data set %d, journal %d, predictor %d, policy %d",
		n.Network, n.Config, n.AgentConfig, n.DataSet, n.Journal, n.Predictor, n.Policy))
	return f.String()
}
