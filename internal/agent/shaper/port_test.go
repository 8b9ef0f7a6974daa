package shaper

import (
	"strings"
	"testing"
)

func TestValidateNamesTheFault(t *testing.T) {
	for want, spoil := range map[string]func(*Port){
		"no interface":                 func(p *Port) { p.Interface = "" },
		"the rate, 99999 bit/s":        func(p *Port) { p.BitsPerSecond = MinBitsPerSecond - 1 },
		`no scheduler "drr"`:           func(p *Port) { p.Scheduler = "drr" },
		"9 queues":                     func(p *Port) { p.Queues = make([]Queue, 9) },
		"fifo has one queue":           func(p *Port) { p.Scheduler = FIFO },
		"queues[1]: give the size":     func(p *Port) { p.Queues[1] = Queue{SizePackets: 1, SizeBytes: 2000} },
		"queues[1]: DSCP 64":           func(p *Port) { p.Queues[1].DSCP = []uint8{64} },
		"46 already goes to queues[0]": func(p *Port) { p.Queues[1].DSCP = []uint8{46} },
	} {
		port := Port{Interface: "eth0", BitsPerSecond: 1e6, Scheduler: Weighted, Queues: []Queue{{DSCP: []uint8{46}}, {}}}
		spoil(&port)
		if err := port.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
