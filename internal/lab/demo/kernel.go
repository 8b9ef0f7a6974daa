package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/lab/netns"
	"github.com/twinroute/twinroute/twin"
)

//go:embed rings.yaml
var rings []byte

// Rings returns the kernel demo's built-in network, which is also examples/kernel.yaml.
func Rings() (*twin.Snapshot, error) { return twin.Decode("rings.yaml", rings) }

// StartKernelLab builds a network, installs its detours and routes through the agents, and starts its traffic.
// The listeners are as for netns.Start.
func StartKernelLab(ctx context.Context, network *twin.Snapshot, options netns.Options, listeners ...*net.TCPListener) (*netns.Lab, error) {
	l, err := netns.Start(ctx, network, options, listeners...)
	if err != nil {
		return nil, err
	}
	if err = installSteering(ctx, l, network); err == nil {
		err = l.SetTraffic(ctx, network.Flows)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func installSteering(ctx context.Context, l *netns.Lab, network *twin.Snapshot) error {
	plan := twin.Diff(network.WithoutSteering(), network)
	if plan.Changes() == 0 {
		return nil
	}
	a, err := OpenKernelLab(KernelLabConfig(l), l)
	if err != nil {
		return err
	}
	defer a.Close()
	// Only the devices can say which detours they take.
	if _, err := a.Discover(ctx); err != nil {
		return err
	}
	rollout, err := a.Writer().Prepare(ctx, l.Network, plan)
	if err == nil {
		err = rollout.Send(ctx)
	}
	if err != nil {
		return fmt.Errorf("installing the network's detours and routes: %w", err)
	}
	return nil
}

// KernelLabConfig returns the settings of a controller that steers a lab.
func KernelLabConfig(l *netns.Lab) *config.Config {
	c := config.Default()
	c.File, c.Mode, c.Devices = "the kernel lab", config.Auto, labDevices(l.Devices)
	c.GNMI.Plaintext, c.Telemetry.SampleInterval, c.Queues.TakeOver = true, kernelSampleInterval(l), true
	return c
}

// kernelSampleInterval grows with the counting rules, one for each pair of nodes, which all share this machine.
func kernelSampleInterval(l *netns.Lab) time.Duration {
	const step, rulesPerStep = 500 * time.Millisecond, 250
	return min(step*time.Duration(1+len(l.Devices)*len(l.Devices)/rulesPerStep), config.Default().Telemetry.StaleAfter/2)
}

// OpenKernelLab is Open for a lab's network.
func OpenKernelLab(c *config.Config, l *netns.Lab) (*daemon.App, error) {
	return daemon.OpenNetwork(c, l.Network, time.Now)
}

// NetworkBeside names the network file that goes with a kernel lab's config: lab.network.yaml for lab.yaml.
func NetworkBeside(configPath string) string {
	extension := filepath.Ext(configPath)
	return strings.TrimSuffix(configPath, extension) + ".network" + extension
}

// WriteKernel writes the network as a kernel lab built it, and then a config that names that file. The note, if any, is for the user.
func (f *ConfigFile) WriteKernel(l *netns.Lab) (note string, err error) {
	if f.path == "" {
		return "", nil
	}
	if err := twin.WriteFile(NetworkBeside(f.path), l.Network); err != nil {
		return "", err
	}
	return f.writeDevices(NetworkBeside(f.path), labDevices(l.Devices), max(time.Second, kernelSampleInterval(l)))
}

// Kernel is a kernel lab, and a controller that reaches it over gNMI.
type Kernel struct {
	Lab *netns.Lab

	options    Options
	cycleTime  time.Duration
	app        *daemon.App
	controller *controller.Controller
	cycles     int
}

// StartKernel starts the lab, scaled for the busiest matrix, and connects the controller.
func StartKernel(ctx context.Context, options Options, lab netns.Options, cycleTime time.Duration) (_ *Kernel, err error) {
	d := &Kernel{options: options, cycleTime: cycleTime}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	busiest, most := options.offered(0), 0.0
	for i := 0; options.Traffic != nil && i < options.Traffic.Len(); i++ {
		offered := options.offered(i)
		if rate := netns.PacketRate(offered); rate > most {
			busiest, most = offered, rate
		}
	}
	if err := busiest.Validate(); err != nil {
		return nil, err
	}
	if d.Lab, err = StartKernelLab(ctx, busiest, lab); err != nil {
		return nil, err
	}
	if err := d.Lab.SetTraffic(ctx, options.offered(0).Flows); err != nil {
		return nil, err
	}
	c := KernelLabConfig(d.Lab)
	c.History.Dir, c.Mode = options.History, cmp.Or(options.Mode, config.Auto)
	c.Policy.Foresee = cmp.Or(options.Policy, &c.Policy).Foresee
	if d.app, err = OpenKernelLab(c, d.Lab); err != nil {
		return nil, err
	}
	if d.controller, err = d.app.Controller(ctx, options.Models, nil); err != nil {
		return nil, err
	}
	return d, d.controller.Telemetry.Ready(ctx)
}

// Step offers the next cycle's traffic, measures it, and then lets the controller act on it.
func (d *Kernel) Step(ctx context.Context) (*Cycle, error) {
	if d.cycles > 0 && d.options.Traffic != nil {
		if err := d.Lab.SetTraffic(ctx, d.options.offered(d.cycles).Flows); err != nil {
			return nil, err
		}
	}
	d.cycles++
	// Queues need a moment to fill or drain after a change.
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(d.Lab.QueueTime()):
	}
	measured, err := d.Lab.Measure(ctx, d.cycleTime)
	if err == nil {
		err = d.Lab.Check(ctx)
	}
	if err != nil {
		return nil, err
	}
	cycle, err := d.controller.Step(ctx)
	if err != nil && !errors.Is(err, controller.ErrStopped) {
		return nil, err
	}
	// The lab reads only the main tables. What was steered during the measurement is what the cycle then found on the agents.
	steered := measured.Network
	if seen := cycle.Observation; seen != nil {
		steered = steered.WithRoutes(seen.Snapshot.Routes).WithDetours(seen.Snapshot.Detours)
	}
	return newCycle(cycle, Measured{steered, measured.Forecast}), nil
}

func (d *Kernel) loop() *controller.Controller { return d.controller }

// sample has nothing to do, since agents keep their own time.
func (*Kernel) sample(context.Context) error { return nil }

// Close stops the controller and the lab.
func (d *Kernel) Close() {
	if d.app != nil {
		d.app.Close()
	}
	if d.Lab != nil {
		d.Lab.Close()
	}
}
