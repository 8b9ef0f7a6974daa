package run

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/twinroute/twinroute/internal/agent"
	"github.com/twinroute/twinroute/internal/cli/command"
)

// NewAgentCommand returns "twinroute agent".
func NewAgentCommand() *cobra.Command {
	var (
		configPath string
		given      agent.Config
		lease      time.Duration
		check      bool
	)
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Serve this Linux router over gNMI, so that twinroute can watch and steer it",
		Long: `Serve this Linux router's counters and route table over gNMI, and carry out the detours, routes and queue weights
that twinroute sends. It needs CAP_NET_ADMIN. A router that runs OSPF and BGP with FRR needs no config file.`,
		Example: "  twinroute agent --listen :9339\n" +
			"  twinroute agent --config /etc/twinroute/agent.yaml --check",
		Args: command.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("lease") {
				given.Lease = new(agent.Duration(lease))
			}
			if err := given.Check(); err != nil {
				return command.Usagef("--%v", err)
			}
			config := given
			if cmd.Flags().Changed("config") {
				if config, err = agent.LoadConfig(configPath); err != nil {
					return err
				}
				overrideAgentConfig(&config, given, cmd.Flags().Changed)
			}
			if check {
				if err := config.CheckAccess(); err != nil {
					return err
				}
				return command.WriteLine(cmd.OutOrStdout(), config)
			}
			listener, err := agent.Listen(config)
			if err != nil {
				return err
			}
			return agent.Run(cmd.Context(), config, listener, command.NewLog(cmd))
		},
	}
	given.Version = agent.ConfigVersion
	flags := cmd.Flags()
	flags.StringVar(&configPath, "config", "", "read the settings from `FILE`; flags override it")
	flags.StringVar(&given.Listen, "listen", agent.DefaultListen, "serve gNMI on this `ADDRESS`")
	flags.BoolVar(&given.Insecure, "insecure", false, "let in anyone who reaches the address, with no TLS")
	flags.StringVar(&given.CredentialsDir, "credentials", "",
		"keep the certificate and password for an address other than loopback in `FOLDER` (default "+agent.DefaultCredentialsDir+")")
	flags.DurationVar(&lease, "lease", 0,
		"withdraw everything when no Set has come for this long, or with 0s never (default: only routes, after a minute)")
	flags.StringVar(&given.FRR.SocketDir, "frr", "", "read FRR from the vty sockets in `FOLDER` (default: those of this network namespace)")
	flags.BoolVar(&check, "check", false, "check the settings and print them as JSON, without serving or touching the kernel")
	return cmd
}

func overrideAgentConfig(config *agent.Config, flags agent.Config, given func(flag string) bool) {
	if given("listen") {
		config.Listen = flags.Listen
	}
	if given("insecure") {
		config.Insecure = flags.Insecure
	}
	if given("credentials") {
		config.CredentialsDir = flags.CredentialsDir
	}
	if given("lease") {
		config.Lease = flags.Lease
	}
	if given("frr") {
		config.FRR = flags.FRR
	}
}
