package demo

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/format/document"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/lab/wiring"
	"github.com/twinroute/twinroute/twin"
)

func labDevices(described []wiring.Device) []config.Device {
	var devices []config.Device
	for _, d := range described {
		device := config.Device{Node: d.Node, Address: d.Address, Dialect: d.Dialect, Prefixes: d.Prefixes, Edges: d.Edges}
		for _, port := range d.Ports {
			device.Ports = append(device.Ports, config.Port{
				Link: port.Link, Interface: port.Interface, NextHops: port.NextHops, Unnumbered: port.Unnumbered, Queues: port.Queues,
			})
		}
		devices = append(devices, device)
	}
	return devices
}

// labConfig is the part of the config file that a lab needs.
type labConfig struct {
	Version  int         `json:"version"`
	Network  string      `json:"network"`
	Mode     config.Mode `json:"mode"`
	Interval string      `json:"interval"`
	GNMI     struct {
		Plaintext bool   `json:"plaintext"`
		Timeout   string `json:"timeout,omitempty" yaml:",omitempty"`
	} `json:"gnmi"`
	Telemetry struct {
		SampleInterval string `json:"sample_interval" yaml:"sample_interval"`
		StaleAfter     string `json:"stale_after,omitempty" yaml:"stale_after,omitempty"`
	} `json:"telemetry"`
	Schedule struct {
		Guard string `json:"guard"`
	} `json:"schedule,omitzero" yaml:",omitempty"`
	Queues struct {
		TakeOver bool `json:"take_over" yaml:"take_over"`
	} `json:"queues"`
	Store struct {
		Path string `json:"path"`
	} `json:"store"`
	Devices []labDevice `json:"devices"`
}

type labDevice struct {
	Node     string         `json:"node"`
	Address  string         `json:"address"`
	Dialect  string         `json:"dialect,omitempty" yaml:",omitempty"`
	Prefixes []netip.Prefix `json:"prefixes" yaml:",flow"`
	Edges    []string       `json:"edges,omitempty" yaml:",flow,omitempty"`
	Ports    []labPort      `json:"ports"`
}

type labPort struct {
	Link       string       `json:"link"`
	Interface  string       `json:"interface"`
	NextHops   []netip.Addr `json:"next_hops" yaml:"next_hops,flow"`
	Unnumbered bool         `json:"unnumbered,omitempty" yaml:",omitempty"`
	Queues     []string     `json:"queues" yaml:",flow"`
}

// markStart begins the comment by which a lab knows a config that was written for the very same lab.
const markStart = "# Written by twinroute lab, which knows it again by this line: "

var markLine = regexp.MustCompile(`(?m)^` + markStart + `.*\n`)

// mark changes with the network's file and the devices' wiring, and not with their addresses.
func (c labConfig) mark() string {
	sum := sha256.New()
	fmt.Fprintln(sum, c.Network)
	for _, device := range c.Devices {
		device.Address = ""
		fmt.Fprintln(sum, device)
	}
	return fmt.Sprintf("%s%.6x", markStart, sum.Sum(nil))
}

// A lab of more nodes cannot simulate packets in real time, or send samples every second.
const largeLab, largeLabStep = 1000, 15 * time.Second

// StartSimulatedLab starts a lab that is to run in real time, on the ports that its config file has, if any.
func StartSimulatedLab(network *twin.Snapshot, options simulated.Options, file *ConfigFile) (*simulated.Lab, error) {
	if len(network.Nodes) > largeLab {
		options.Step, options.Fluid = largeLabStep, true
	}
	listeners, err := file.Listen(network)
	if err != nil {
		return nil, err
	}
	options.Listen = func() net.Listener {
		next := listeners[0]
		listeners = listeners[1:]
		return next
	}
	l, err := simulated.Start(network, options)
	for _, unused := range listeners {
		_ = unused.Close()
	}
	return l, err
}

// WriteLabConfig writes a new config for a running lab that was made from a network
// file. It is YAML if the name asks for that, and otherwise JSON.
func WriteLabConfig(path, networkPath string, l *simulated.Lab) error {
	_, err := (&ConfigFile{path: path}).WriteSimulated(networkPath, l)
	return err
}

// WriteSimulated is WriteLabConfig for a file that may be there already. The note, if any, is for the user.
func (f *ConfigFile) WriteSimulated(networkPath string, l *simulated.Lab) (note string, err error) {
	return f.writeDevices(networkPath, labDevices(l.Devices()), max(time.Second, l.Step()))
}

func (f *ConfigFile) writeDevices(networkPath string, devices []config.Device, sampleInterval time.Duration) (note string, err error) {
	if networkPath, err = filepath.Abs(networkPath); err != nil {
		return "", err
	}
	file := labConfig{Version: config.Version, Network: networkPath, Mode: config.DryRun, Interval: (5 * sampleInterval).String()}
	file.GNMI.Plaintext, file.Telemetry.SampleInterval, file.Queues.TakeOver = true, sampleInterval.String(), true
	if sampleInterval >= largeLabStep {
		// So many devices share the machine with the controller, and are slow to answer all at once.
		file.Interval, file.GNMI.Timeout, file.Telemetry.StaleAfter = sampleInterval.String(), "1m", "3m"
		file.Schedule.Guard = sampleInterval.String()
	}
	// Each lab is a new network, so it must not inherit the journal of another in the same folder.
	file.Store.Path = strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path)) + "-" + strings.ToLower(rand.Text()[:6]) + ".db"
	for _, d := range devices {
		device := labDevice{Node: d.Node, Address: d.Address, Dialect: d.Dialect, Prefixes: d.Prefixes, Edges: d.Edges}
		for _, port := range d.Ports {
			device.Ports = append(device.Ports, labPort{port.Link, port.Interface, port.NextHops, port.Unnumbered, port.Queues})
		}
		file.Devices = append(file.Devices, device)
	}
	return f.write(file)
}

func writeConfig[T any](path, mark string, settings T) error {
	if !document.IsYAML(path) {
		data, err := json.MarshalIndent(settings, "", "  ")
		if err != nil {
			return err
		}
		return textfile.Write(path, data)
	}
	data, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	return textfile.Write(path, append([]byte(mark+"\n"), markLine.ReplaceAll(data, nil)...))
}
