package app

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/lab"
	"github.com/twinroute/twinroute/internal/sample"
	"github.com/twinroute/twinroute/twin"
)

//go:embed backbone.yaml
var backbone []byte

// Backbone returns the demo's built-in network.
func Backbone() (*twin.Snapshot, error) { return twin.Decode("backbone.yaml", backbone) }

// cycleLength is how much of the lab's time one cycle of the demo takes.
const cycleLength = 5 * time.Minute

// DemoOptions say what a demo runs on.
type DemoOptions struct {
	Network *twin.Snapshot
	// Traffic, if set, gives each cycle a matrix, and starts again after the last.
	Traffic *importer.Traffic
	// Scale multiplies the traffic.
	Scale  float64
	Models Models
	DryRun bool
	// Packets is the length of each cycle's simulation, or 0 for the lab's default.
	Packets int
	// Counters says what the devices count.
	Counters lab.Counters
	// History, if set, is the folder that observations are kept in.
	History string
}

// Demo is a lab, and a controller that reaches it over gNMI. The lab's clock moves only with Step.
type Demo struct {
	options    DemoOptions
	lab        *lab.Lab
	app        *App
	controller *controller.Controller
	cycles     int
}

// DemoCycle is one cycle as the controller ran it, and as the lab found it with the plan of the cycle before in force.
type DemoCycle struct {
	*controller.Cycle
	Measured Measured
	// ECMPPeak is the peak utilisation that ECMP gives the same traffic.
	ECMPPeak float64
}

// Measured is how a lab's packets fared, and the network that carried them.
type Measured struct {
	Network *twin.Snapshot
	twin.Forecast
}

// Sample labels the network's flows with how their packets fared.
func (m *Measured) Sample() *sample.Sample {
	s := &sample.Sample{Network: m.Network}
	for _, flow := range m.Flows {
		label := sample.Unlabelled()
		if label.Loss = flow.Loss; flow.Delivered {
			label.Delay, label.Jitter = flow.Delay, flow.Jitter
		}
		s.Labels = append(s.Labels, label)
	}
	return s
}

func newDemoCycle(cycle *controller.Cycle, measured Measured) *DemoCycle {
	ecmp := measured.Network.WithRoutes(nil)
	ecmp.Baseline = nil
	peak, _ := ecmp.Loads().Peak(ecmp)
	return &DemoCycle{cycle, measured, peak}
}

// StartDemo starts the lab and connects the controller.
func StartDemo(ctx context.Context, options DemoOptions) (_ *Demo, err error) {
	d := &Demo{options: options}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	c := config.Default()
	if d.lab, err = lab.Start(options.Network, lab.Options{Step: cycleLength, Packets: options.Packets, RouteTag: c.Routes.Tag, Counters: options.Counters, Probes: options.History != ""}); err != nil {
		return nil, err
	}
	c.File, c.Devices, c.GNMI.Plaintext, c.Telemetry.SampleInterval = "the demo's lab", labDevices(d.lab.Devices()), true, cycleLength
	c.Queues.TakeOver, c.History.Dir = true, options.History
	if !options.DryRun {
		c.Mode = config.Auto
	}
	if d.app, err = open(c, options.told(options.Network)); err != nil {
		return nil, err
	}
	if d.controller, err = d.app.Controller(ctx, options.Models, nil); err != nil {
		return nil, err
	}
	return d, d.controller.Telemetry.Ready(ctx)
}

// Step offers the next cycle's traffic, and then lets the controller act on it.
func (d *Demo) Step(ctx context.Context) (*DemoCycle, error) {
	offered := d.options.offered(d.cycles)
	if err := offered.Validate(); err != nil {
		return nil, err
	}
	d.cycles++
	d.lab.SetTraffic(offered.Flows)
	measured, err := d.lab.Advance(ctx)
	if err != nil {
		return nil, err
	}
	cycle, err := d.controller.Step(ctx)
	if err != nil {
		return nil, err
	}
	return newDemoCycle(cycle, Measured{measured.Network, measured.Forecast}), nil
}

// told returns what the controller is told of a network. Where it has to estimate the traffic, it gets no hint of the answer.
func (o DemoOptions) told(network *twin.Snapshot) *twin.Snapshot {
	if o.Counters == lab.FlowCounters {
		return network
	}
	bare := *network
	bare.Flows = nil
	return &bare
}

// offered returns the network with the traffic that follows some cycles.
func (o DemoOptions) offered(cycles int) *twin.Snapshot {
	if traffic := o.Traffic; traffic != nil {
		return traffic.Snapshot(cycles%traffic.Len(), o.Scale)
	}
	scaled := *o.Network
	scaled.Flows = slices.Clone(scaled.Flows)
	for i := range scaled.Flows {
		scaled.Flows[i].Rate *= twin.BitsPerSecond(o.Scale)
	}
	return &scaled
}

// Close stops the controller and the lab.
func (d *Demo) Close() {
	if d.app != nil {
		d.app.Close()
	}
	if d.lab != nil {
		d.lab.Close()
	}
}
