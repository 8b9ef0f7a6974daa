package config

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/twinroute/twinroute/internal/document"
)

// readDevices takes the whole list from the environment, in JSON, or else from the file.
func (l *loader) readDevices() error {
	source := l.file
	if list := os.Getenv(variable("devices")); list != "" {
		var err error
		if source, err = document.Parse(variable("devices"), []byte(`{"devices":`+list+`}`)); err != nil {
			return err
		}
	}
	nodes, addresses := make(map[string]bool), make(map[string]bool)
	list := source.Root().Need("devices")
	l.config.Devices = document.List(list, func(v document.Value) Device {
		v.Only("node", "address", "prefixes", "ports", "edges")
		checkAddress(v.Need("address"))
		device := Device{Node: readUnique(v.Need("node"), nodes), Address: readUnique(v.Need("address"), addresses)}
		prefixes := make(map[string]bool)
		device.Prefixes = document.List(v.Get("prefixes"), func(v document.Value) netip.Prefix {
			readUnique(v, prefixes)
			return readPrefix(v)
		})
		device.Ports = document.List(v.Get("ports"), readPort)
		edges := make(map[string]bool)
		device.Edges = document.List(v.Get("edges"), func(v document.Value) string {
			readUnique(v, edges)
			return readName(v)
		})
		return device
	})
	if len(l.config.Devices) == 0 {
		list.Failf("there must be at least one")
	}
	return source.Err()
}

func readName(v document.Value) string {
	var text string
	if err := name(&text)(strings.Clone(v.Text())); err != nil {
		v.Failf("%v", err)
	}
	return text
}

func readUnique(v document.Value, seen map[string]bool) string {
	text := strings.Clone(v.Text())
	if seen[text] {
		v.Failf("%q is listed twice", text)
	}
	seen[text] = true
	return text
}

func checkAddress(v document.Value) {
	// Not repeated in the error, because it would be a password.
	if strings.Contains(v.Text(), "@") {
		v.Failf("want host:port; the login goes in gnmi.username and gnmi.password")
	}
	host, port, _ := net.SplitHostPort(v.Text())
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/?# ") {
		v.Failf("want host:port, such as router1:57400 or [2001:db8::1]:57400, not %q", v.Text())
	}
}

func readPrefix(v document.Value) netip.Prefix {
	prefix, err := netip.ParsePrefix(v.Text())
	if err != nil {
		v.Failf("want a prefix such as 10.0.1.0/24, not %q", v.Text())
	} else if prefix != prefix.Masked() {
		v.Failf("%s has bits set past its length (did you mean %s?)", prefix, prefix.Masked())
	}
	return prefix
}

func readPort(v document.Value) Port {
	v.Only("link", "interface", "next_hops", "queues")
	port := Port{Link: strings.Clone(v.Need("link").Text()), Interface: readName(v.Need("interface"))}
	queues := make(map[string]bool)
	port.Queues = document.List(v.Get("queues"), func(v document.Value) string { return readUnique(v, queues) })
	document.List(v.Get("next_hops"), func(v document.Value) netip.Addr {
		address, err := netip.ParseAddr(v.Text())
		if err != nil {
			v.Failf("want an IP address, not %q", v.Text())
		} else if slices.ContainsFunc(port.NextHops, func(a netip.Addr) bool { return a.Is4() == address.Is4() }) {
			v.Failf("give one address for each IP version")
		}
		port.NextHops = append(port.NextHops, address)
		return address
	})
	return port
}
