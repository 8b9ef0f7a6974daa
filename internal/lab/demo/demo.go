// Package demo puts a controller beside a lab of either kind, and writes the config that leads to one.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/base/sleep"
	"github.com/twinroute/twinroute/internal/daemon"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/ml/sample"
	"github.com/twinroute/twinroute/twin"
)

//go:embed backbone.yaml
var backbone []byte

// Backbone returns the demo's built-in network.
func Backbone() (*twin.Snapshot, error) { return twin.Decode("backbone.yaml", backbone) }

// How much of the lab's time one cycle of the demo takes, by default.
const (
	cycleLength = 5 * time.Minute
	// TimetableCycle is for a network whose links have a timetable.
	TimetableCycle = 15 * time.Second
)

// forever stands for each of the controller's timeouts. They run on the wall clock, which says nothing about a lab in
// the same process: its devices are late only when the whole machine is.
const forever = 365 * 24 * time.Hour

// fadedShare is what rain leaves of a feeder link.
const fadedShare = 0.1

// Options say what a demo runs on.
type Options struct {
	Network *twin.Snapshot
	// Traffic, if set, gives each cycle a matrix, and starts again after the last.
	Traffic *importer.Traffic
	// Scale multiplies the traffic.
	Scale  float64
	Models daemon.Models
	// Policy, if set, is what the models were made with. A drain keeps to its way of steering.
	Policy *config.Policy
	// Mode is auto by default.
	Mode config.Mode
	// Packets is the length of each cycle's simulation, or 0 for the lab's default.
	Packets int
	// Fluid has the lab take its counters from the links' loads, and simulate no packets.
	Fluid bool
	// Counters says what the devices count.
	Counters simulated.Counters
	// History, if set, is the folder that observations are kept in.
	History string
	// Interval is the simulated time of a cycle, or 0 for the default.
	Interval time.Duration
	// NoLookahead makes the controller only react to links that come and go.
	NoLookahead bool
	// FadeAt, unless it is 0, is the cycle in which rain falls on the busiest feeder link that will last.
	FadeAt int

	// journal, if set, is the file of a controller that has all the guards of a service.
	journal string
}

// Demo is a lab, and a controller that reaches it over gNMI. The lab's clock moves only with Step.
type Demo struct {
	interval   time.Duration
	options    Options
	lab        *simulated.Lab
	app        *daemon.App
	service    *daemon.Service
	controller *controller.Controller
	cycles     int
}

// Cycle is one cycle as the controller ran it, and as the lab found it with the plan of the cycle before in force.
type Cycle struct {
	*controller.Cycle
	Measured Measured
	// ECMPPeak is the peak utilisation that ECMP gives the same traffic.
	ECMPPeak float64
	// Handovers is nil unless the links have a timetable.
	Handovers *simulated.Handovers
	// Faded names the link that rain fell on in this cycle, if any.
	Faded string

	// delayMargin is how far chance may have moved the measured mean delay, or 0 if that is not known.
	delayMargin twin.Seconds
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

func newCycle(cycle *controller.Cycle, measured Measured) *Cycle {
	measured.CountOffTarget(measured.Network)
	ecmp := measured.Network.WithoutSteering()
	ecmp.Baseline = nil
	peak, _ := ecmp.Loads().Peak(ecmp)
	return &Cycle{Cycle: cycle, Measured: measured, ECMPPeak: peak}
}

// Start starts the lab and connects the controller.
func Start(ctx context.Context, options Options) (*Demo, error) { return start(ctx, options, nil) }

// start takes the devices' listeners from listen, unless that is nil.
func start(ctx context.Context, options Options, listen func() net.Listener) (_ *Demo, err error) {
	d := &Demo{options: options}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	c := config.Default()
	c.Schedule.Lookahead = !options.NoLookahead
	c.Policy = *cmp.Or(options.Policy, &c.Policy)
	var begin time.Time
	begin, c.Interval = options.clock()
	if options.Network.HasTimetable() {
		c.Interval, begin = cmp.Or(options.Interval, TimetableCycle), options.Network.Time
		if begin.IsZero() {
			return nil, errors.New("the network's links have windows, so it needs a time to start from")
		}
	}
	d.interval = c.Interval
	if d.lab, err = simulated.Start(options.Network, simulated.Options{
		Start: begin, Listen: listen, Step: c.Interval, Packets: options.Packets, Fluid: options.Fluid,
		RouteTag: c.Routes.Tag, Counters: options.Counters, Probes: options.History != "",
	}); err != nil {
		return nil, err
	}
	c.File, c.Devices, c.GNMI.Plaintext, c.Telemetry.SampleInterval = "the demo's lab", labDevices(d.lab.Devices()), true, c.Interval
	c.Queues.TakeOver, c.History.Dir, c.Mode = true, options.History, cmp.Or(options.Mode, config.Auto)
	c.Store.Path = cmp.Or(options.journal, c.Store.Path)
	c.Telemetry.StaleAfter, c.GNMI.Timeout, c.Routes.InstallTimeout = forever, forever, forever
	if d.app, err = daemon.OpenNetwork(c, options.told(options.Network), d.lab.Now); err != nil {
		return nil, err
	}
	if d.controller, err = d.newController(ctx); err != nil {
		return nil, err
	}
	return d, d.controller.Telemetry.Ready(ctx)
}

func (d *Demo) newController(ctx context.Context) (_ *controller.Controller, err error) {
	if d.options.journal == "" {
		return d.app.Controller(ctx, d.options.Models, nil)
	}
	load := func(*config.Config) (daemon.Models, error) { return d.options.Models, nil }
	if d.service, err = d.app.NewService(ctx, daemon.ServiceOptions{LoadModels: load, Log: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	return d.service.HandOver(ctx)
}

// clock sets the lab's by a table of traffic, so that each matrix is measured at its own time. The zero time stands for now.
func (o Options) clock() (begin time.Time, interval time.Duration) {
	// gNMI counts nanoseconds from 1970.
	const earliest, latest = 1971, 2200
	if o.Traffic == nil || o.Traffic.Len() == 1 {
		return time.Time{}, cmp.Or(o.Interval, cycleLength)
	}
	interval = cmp.Or(o.Interval, min(max(o.Traffic.Step(), time.Second), 24*time.Hour))
	if first := o.Traffic.Began(); first.Year() >= earliest && first.Year() <= latest {
		begin = first.Add(-interval)
	}
	return begin, interval
}

// Step offers the next cycle's traffic, and then lets the controller act on it.
func (d *Demo) Step(ctx context.Context) (*Cycle, error) {
	offered := d.options.offered(d.cycles)
	if err := offered.Validate(); err != nil {
		return nil, err
	}
	d.cycles++
	d.lab.SetTraffic(offered.Flows)
	var faded string
	if d.cycles == d.options.FadeAt {
		faded = d.fade()
	}
	measured, err := d.advance(ctx)
	if err != nil {
		return nil, err
	}
	cycle, err := d.controller.Step(ctx)
	if err != nil && !errors.Is(err, controller.ErrStopped) {
		return nil, err
	}
	result := newCycle(cycle, Measured{measured.Network, measured.Forecast})
	result.delayMargin = measured.DelayMargin()
	if result.Faded = faded; measured.Network.HasTimetable() {
		result.Handovers = &measured.Handovers
	}
	return result, nil
}

// advance moves the lab's clock. The controller hears all that happened before that, and all of the step before it goes on.
func (d *Demo) advance(ctx context.Context) (*simulated.Measurement, error) {
	if err := d.deliver(ctx); err != nil {
		return nil, err
	}
	measured, err := d.lab.Advance(ctx)
	if err != nil {
		return nil, err
	}
	return measured, d.deliver(ctx)
}

func (d *Demo) loop() *controller.Controller { return d.controller }

func (d *Demo) sample(ctx context.Context) error {
	_, err := d.advance(ctx)
	return err
}

// deliver waits until telemetry has taken in all that the lab has to say, however long that takes.
// Nothing is then on its way, so no wait of the controller's can run out, and a busy machine changes no result.
func (d *Demo) deliver(ctx context.Context) error {
	for {
		asked := time.Now()
		sent, all := d.lab.Sent()
		if all && d.controller.Telemetry.Messages() == sent {
			// This has telemetry work out the forwarding now, and not when its goroutine next runs.
			d.controller.Telemetry.Network()
			return nil
		}
		// Asking thousands of devices must not take the processor from them.
		if !sleep.For(ctx, min(max(time.Millisecond, 20*time.Since(asked)), 100*time.Millisecond)) {
			return ctx.Err()
		}
	}
}

// fade dims both directions of the busiest link between a gateway and a satellite that has some cycles left.
func (d *Demo) fade() string {
	const cyclesLeft = 6
	s := d.lab.Network()
	loads, until := s.Loads(), d.lab.Now().Add(cyclesLeft*d.interval)
	busiest := twin.NoLink
	var most twin.BitsPerSecond
	for id := range twin.LinkID(len(s.Links)) {
		link := &s.Links[id]
		feeder := (s.Nodes[link.From].Kind == twin.Satellite) != (s.Nodes[link.To].Kind == twin.Satellite)
		if feeder && link.ExistsAt(until) && loads.Link(id) > most {
			busiest, most = id, loads.Link(id)
		}
	}
	if busiest == twin.NoLink {
		return ""
	}
	for _, id := range s.Connections()[busiest].Links() {
		d.lab.SetCapacity(fadedShare*s.Links[id].Capacity, id)
	}
	return s.Links[busiest].Name
}

// told returns what the controller is told of a network. Where it has to estimate the traffic, it gets no hint of the answer.
func (o Options) told(network *twin.Snapshot) *twin.Snapshot {
	if o.Counters == simulated.FlowCounters {
		return network
	}
	bare := *network
	bare.Flows = nil
	return &bare
}

// offered returns the network with the traffic that follows some cycles.
func (o Options) offered(cycles int) *twin.Snapshot {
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
	if d.service != nil {
		d.service.Close()
	}
	if d.app != nil {
		d.app.Close()
	}
	if d.lab != nil {
		d.lab.Close()
	}
}
