package config

import (
	"math"
	"slices"
	"time"
)

// settings lists every key in the order in which it is read and printed. The reference is generated from it.
func (c *Config) settings() []setting {
	return slices.Concat(
		c.sourceSettings(), c.planningSettings(), c.readingSettings(), c.timeSettings(), c.writingSettings(),
		c.serviceSettings(), c.apiSettings(),
	)
}

// sourceSettings say where the network and its devices are described.
func (c *Config) sourceSettings() []setting {
	return []setting{
		{
			key: "network", path: true, parse: text(&c.Network),
			help: "A [network file](network-file.md) or REPETITA graph with the nodes, prefixes, links, queues and classes. Under " +
				"discovery it [overrides](discovery.md#overriding) what is found. Its `routes` and `detours` are ignored, and its " +
				"baseline is used only where no forwarding table can be read.",
		},
		{
			key: "clab", path: true, flag: "clab", parse: text(&c.Clab),
			help: "A [containerlab](../guides/containerlab.md) topology that lists the devices.",
		},
		{
			key: "onos.url", flag: "onos", parse: webAddress(&c.ONOS.URL),
			help: "The URL of an [ONOS](../guides/onos.md) that lists the devices.",
		},
		{
			key: "onos.username", unset: "ONOS's default", parse: text(&c.ONOS.Username),
			help: "The login for ONOS.",
		},
		{
			key: "onos.password", unset: "ONOS's default", secret: true, parse: text(&c.ONOS.Password),
			help: "The password of that login.",
		},
		{
			key: "onos.ca_file", unset: "the system's", path: true, parse: text(&c.ONOS.CAFile),
			help: "The PEM certificates to trust for HTTPS.",
		},
		{
			key: "onos.steer", otherwise: "false", parse: boolean(&c.ONOS.Steer),
			help: "Lets twinroute install flow rules and groups through ONOS.",
		},
		{
			key: "onos.app_id", otherwise: "org.twinroute", parse: name(&c.ONOS.AppID),
			help: "Marks those rules and groups as twinroute's.",
		},
		{
			key: "discovery.capacity_bps", otherwise: "0", parse: number(&c.Discovery.CapacityBPS, maxCapacity),
			help: "Replaces the speed that every port reports. With 0, the reported speeds are used.",
		},
	}
}

// planningSettings say how plans are made.
func (c *Config) planningSettings() []setting {
	return []setting{
		{
			key: "mode", otherwise: string(DryRun), flag: "mode", parse: choice(&c.Mode, string(DryRun), string(Approve), string(Auto)),
			help: "`dry-run` changes no device. `approve` holds each plan until an operator approves it. `auto` applies every plan.",
		},
		{
			key: "interval", otherwise: "30s", parse: duration(&c.Interval),
			help: "The time between cycles. A cycle also starts at once when a link goes up or down, when a loop is seen, and after " +
				"its repair.",
		},
		{
			key: "predictor.model", unset: "built in", path: true, parse: text(&c.Predictor.Model),
			help: "A model from `twinroute train predictor`.",
		},
		{
			key: "predictor.calibrate", otherwise: "true", parse: boolean(&c.Predictor.Calibrate),
			help: "Lets the [predictor](../design/predictor.md) correct itself from probes and counters while it runs.",
		},
		{
			key: "policy.model", unset: "built in", path: true, parse: text(&c.Policy.Model),
			help: "A model from `twinroute train policy`.",
		},
		{
			key: "policy.objective", otherwise: "balance", flag: "objective",
			parse: choice(&c.Policy.Objective, "balance", "latency", "resilient"),
			help: "What [plans](../design/policy.md) aim for: `balance` (no link over the target), `latency`, or `resilient` " +
				"(balance under the worst single failure).",
		},
		{
			key: "policy.steer", otherwise: "auto", flag: "steer",
			parse: choice(&c.Policy.Steer, "auto", "waypoints", "first-hop", "routes"),
			help:  "How plans steer: `auto`, `waypoints`, `first-hop` or `routes`. No device is asked for more than it can do.",
		},
		{
			key: "policy.target_utilization", otherwise: "0.7", flag: "target-utilization",
			parse: number(&c.Policy.TargetUtilization, 1),
			help:  "Only links over this utilisation are relieved. With 0, plans seek the lowest peak.",
		},
		{
			key: "policy.max_changes", otherwise: "0", flag: "max-changes", parse: whole(&c.Policy.MaxChanges, 0, math.MaxInt32),
			help: "The most changes in one plan, or 0 for no limit. It does not limit a repair or a drain.",
		},
		{
			key: "policy.min_gain", otherwise: "0.015", flag: "min-gain", parse: number(&c.Policy.MinGain, 100),
			help: "The smallest gain that is worth a plan. 0.01 is one point of peak utilisation, or 1% of delay under `latency`.",
		},
		{
			key: "policy.max_delay_growth", otherwise: "0", flag: "max-delay-growth", parse: number(&c.Policy.MaxDelayGrowth, 1e6),
			help: "The share by which a plan may raise any flow's delay, or 0 for no limit.",
		},
		{
			key: "policy.max_delay_spread", otherwise: "0", flag: "max-delay-spread",
			parse: bound(&c.Policy.MaxDelaySpread, 1e6*time.Second),
			help:  "The largest difference in delay between the paths of one split, such as `5ms`, or 0 for no limit.",
		},
		{
			key: "policy.drain", flag: "drain", names: &c.Policy.Drain,
			help: "Links to take all traffic off. Each name stands for one direction. `run` refuses to start with an unknown name.",
		},
		{
			key: "policy.leave_alone", flag: "leave-alone", names: &c.Policy.LeaveAlone,
			help: "Destinations whose detours and routes no plan changes. `run` refuses to start with an unknown name.",
		},
		{
			key: "policy.headroom", otherwise: "0.5", flag: "headroom", parse: number(&c.Policy.Headroom, 10),
			help: "How many standard deviations of its recent rate are added to each flow. Where the traffic has scenarios, they " +
				"take the place of the first 0.5.",
		},
		{
			key: "policy.hash_error", otherwise: "0.01", flag: "hash-error", parse: number(&c.Policy.HashError, 1),
			help: "How much more than its share a next hop is assumed to get, because hashing is uneven.",
		},
		{
			key: "policy.survive_failures", otherwise: "true", flag: "survive-failures", parse: boolean(&c.Policy.SurviveFailures),
			help: "Forbids routes that would loop or lose traffic after any single failure.",
		},
		{
			key: "policy.foresee", otherwise: "true", flag: "foresee", parse: boolean(&c.Policy.Foresee),
			help: "Plans for bursts and daily peaks. With `false`, plans look only at the traffic that is expected in the next " +
				"cycle. The history is learned either way.",
		},
		{
			key: "policy.check_failures", otherwise: "false", flag: "check-failures", parse: boolean(&c.Policy.CheckFailures),
			help: "Works out each plan's [worst failure](plans.md#what-a-plan-reports) even on a large network, where that is slow.",
		},
		{
			key: "policy.keep_queues", otherwise: "false", flag: "keep-queues", parse: boolean(&c.Policy.KeepQueues),
			help: "Stops plans from changing queue weights. Weights that were already set stay.",
		},
	}
}

// readingSettings say how the devices are reached and read.
func (c *Config) readingSettings() []setting {
	return []setting{
		{
			key: "gnmi.plaintext", otherwise: "false", parse: boolean(&c.GNMI.Plaintext),
			help: "Turns TLS off. With TLS, certificates are always verified.",
		},
		{
			key: "gnmi.ca_file", unset: "the system's", path: true, parse: text(&c.GNMI.CAFile),
			help: "The PEM certificates to trust.",
		},
		{
			key: "gnmi.cert_file", path: true, parse: text(&c.GNMI.CertFile),
			help: "The PEM certificate that twinroute shows to devices. It is read again for each new connection.",
		},
		{
			key: "gnmi.key_file", path: true, parse: text(&c.GNMI.KeyFile),
			help: "The key of that certificate.",
		},
		{
			key: "gnmi.username", parse: credential(&c.GNMI.Username),
			help: "The login, which is sent with every call.",
		},
		{
			key: "gnmi.password", secret: true, parse: credential(&c.GNMI.Password),
			help: "The password of that login.",
		},
		{
			key: "gnmi.timeout", otherwise: "10s", parse: duration(&c.GNMI.Timeout),
			help: "How long one Set, or one reading of a device, may take.",
		},
		{
			key: "gnmi.network_instance", otherwise: "default", parse: name(&c.GNMI.NetworkInstance),
			help: "The network instance that holds the routes and traffic rules. An OpenConfig device that has no `default` uses " +
				"its instance of type `DEFAULT_INSTANCE`.",
		},
		{
			key: "gnmi.dialect", otherwise: Detect, parse: choice(&c.GNMI.Dialect, dialects...),
			help: "The [dialect](devices.md#dialects) of all devices. With `auto`, each device is asked.",
		},
		{
			key: "gnmi.proxy", parse: address(&c.GNMI.Proxy),
			help: "The `host:port` of a [proxy](discovery.md#through-a-proxy) for all calls.",
		},
		{
			key: "telemetry.proxy", parse: address(&c.Telemetry.Proxy),
			help: "The `host:port` of a [proxy](discovery.md#through-a-proxy) for subscriptions only.",
		},
		{
			key: "telemetry.sample_interval", otherwise: "10s", parse: duration(&c.Telemetry.SampleInterval),
			help: "How often devices send their counters. A cycle uses the mean rates since the cycle before.",
		},
		{
			key: "telemetry.stale_after", otherwise: "30s", parse: duration(&c.Telemetry.StaleAfter),
			help: "How long a cycle waits for a device's sample. It must be at least twice `telemetry.sample_interval`.",
		},
		{
			key: "telemetry.traffic_policy", otherwise: "twinroute-traffic", parse: name(&c.Telemetry.TrafficPolicy),
			help: "The forwarding policy whose rules [count traffic](telemetry.md#the-traffic-matrix).",
		},
		{
			key: "telemetry.tolerance", otherwise: "0.15", parse: positive(&c.Telemetry.Tolerance, 1000),
			help: "How far the twin's load of a link may [differ from its " +
				"counters](telemetry.md#when-the-twin-and-the-counters-disagree). Past this share, no plan is made.",
		},
		{
			key: "telemetry.capacity_leaf", otherwise: "state/shaped-rate", parse: name(&c.Telemetry.CapacityLeaf),
			help: "The leaf below an interface that gives its present rate, for example when rain slows a radio link.",
		},
		{
			key: "telemetry.flow_listen", parse: listener(&c.Telemetry.FlowListen),
			help: "The UDP address that receives [flow records](telemetry.md#flow-records), such as `:2055`.",
		},
	}
}

// timeSettings say how far ahead to look, and how much of the past to keep.
func (c *Config) timeSettings() []setting {
	return []setting{
		{
			key: "schedule.lookahead", otherwise: "true", parse: boolean(&c.Schedule.Lookahead),
			help: "Plans by the links' [timetable](../guides/satellite.md), if they have one.",
		},
		{
			key: "schedule.guard", otherwise: "5s", parse: bound(&c.Schedule.Guard, 24*time.Hour),
			help: "How long before its end a link must be empty. It has to cover planning and the rollout.",
		},
		{
			key: "schedule.clock_skew", otherwise: "1s", parse: bound(&c.Schedule.ClockSkew, 24*time.Hour),
			help: "How far the clocks may differ. It is added to the guard.",
		},
		{
			key: "schedule.convergence", otherwise: "1s", parse: bound(&c.Schedule.Convergence, 24*time.Hour),
			help: "How long the IGP keeps sending into a link that has ended. It is used to forecast the loss.",
		},
		{
			key: "history.dir", path: true, flag: "history", parse: text(&c.History.Dir),
			help: "The folder in which [each cycle's observation](telemetry.md#history) is kept.",
		},
		{
			key: "history.retention", otherwise: "168h", parse: duration(&c.History.Retention),
			help: "How long an observation is kept.",
		},
		{
			key: "history.max_megabytes", otherwise: "1024", parse: whole(&c.History.MaxMegabytes, 1, math.MaxInt32),
			help: "The most space that the observations take. The oldest are deleted first.",
		},
	}
}

// writingSettings say how changes are installed.
func (c *Config) writingSettings() []setting {
	return []setting{
		{
			key: "routes.tag", otherwise: "29815", parse: whole(&c.Routes.Tag, 1, math.MaxUint32),
			help: "Marks twinroute's static routes and scheduler policies. Run `withdraw` before you change it, or the old ones " +
				"count as someone else's.",
		},
		{
			key: "routes.preference", otherwise: "5", parse: whole(&c.Routes.Preference, 1, 254),
			help: "The preference of those routes, from 1 to 254. It must be lower than the IGP's.",
		},
		{
			key: "routes.install_timeout", otherwise: "30s", parse: duration(&c.Routes.InstallTimeout),
			help: "How long a device may take to apply a change that it has accepted.",
		},
		{
			key: "routes.commit_confirmed", otherwise: "0", parse: bound(&c.Routes.CommitConfirmed, 24*time.Hour),
			help: "How long a device keeps a Set that is [not confirmed](plans.md#commit-confirmed). With 0, Sets need no " +
				"confirmation.",
		},
		{
			key: "queues.take_over", otherwise: "false", parse: boolean(&c.Queues.TakeOver),
			help: "Lets plans set [queue weights](plans.md#queue-weights).",
		},
	}
}
