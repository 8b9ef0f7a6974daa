package twin

// Arrivals says how a flow's packets are spaced.
type Arrivals uint8

// The arrival processes.
const (
	Poisson Arrivals = iota
	// CBR has a constant gap.
	CBR
	// OnOff has a constant gap during on periods and is silent between them. Both
	// periods are exponential, with means Flow.On and Flow.Off.
	OnOff
	// Autocorrelated has exponential gaps that follow a Gaussian AR(1) process
	// with coefficient Flow.Correlation.
	Autocorrelated
	// Modulated is Poisson at a log-normal rate with coefficient of variation
	// Flow.Variation, drawn anew after exponential periods of mean Flow.Period.
	Modulated
)

// String returns the process's name in the network file.
func (a Arrivals) String() string {
	return [...]string{"poisson", "cbr", "onoff", "autocorrelated", "modulated"}[a]
}

// Sizes says how a flow's packet sizes are distributed.
type Sizes uint8

// The size distributions.
const (
	Exponential Sizes = iota
	Fixed
	// TwoSize is 0.3 or 1.7 times the mean, equally often.
	TwoSize
	// IMIX is 40, 576 and 1500 bytes in the ratio 7:4:1, scaled to the flow's mean.
	IMIX
	// Listed takes sizes from Flow.SizeList.
	Listed
)

// String returns the distribution's name in the network file.
func (s Sizes) String() string {
	return [...]string{"exponential", "fixed", "two-size", "imix", "listed"}[s]
}

// Mean packet sizes.
const (
	// DefaultPacketBytes is the mean for a flow that states none.
	DefaultPacketBytes Bytes = 1000
	// IMIXPacketBytes is the mean at which IMIX has its usual three sizes.
	IMIXPacketBytes Bytes = (7*40 + 4*576 + 1500) / 12.0
)

// Flow is the traffic of one class from one node to another.
type Flow struct {
	From, To NodeID
	Class    ClassID
	Arrivals Arrivals
	Sizes    Sizes
	// Estimated says that Rate was worked out from link counters, and not measured.
	Estimated bool
	// Connections, if not zero, makes the flow so many long-lived TCP connections.
	// TransferBytes, if not zero, makes it TCP transfers of that mean size, which arrive at random.
	Connections       int
	TransferBytes     Bytes
	CongestionControl CongestionControl
	// Rate is the long-run mean that is offered. For long-lived connections, it is the most that they would send together.
	Rate BitsPerSecond
	// RateDeviation is the standard deviation of Rate over recent snapshots, or zero.
	RateDeviation BitsPerSecond
	// Factors has one entry for each of the snapshot's scenarios, or none if the flow is the same in all. Flows may share the list.
	Factors []float32
	// PacketBytes is the mean packet size. With Listed it is the mean of SizeList.
	PacketBytes Bytes
	SizeList    []SizeShare
	// On and Off belong to OnOff.
	On, Off Seconds
	// Correlation belongs to Autocorrelated and lies in [0, 1).
	Correlation float64
	// Variation and Period belong to Modulated.
	Variation float64
	Period    Seconds
	// Paths, if there are any, pin the flow: routes do not move it. Their shares sum to 1.
	Paths []Path
	// Exits are other nodes that take the traffic when To cannot be reached. Snapshot.WithExitsTaken moves it.
	Exits []NodeID
}

// SizeShare is a packet size and the share of packets that have it. A list's shares sum to 1.
type SizeShare struct {
	Bytes Bytes
	Share float64
}

// Path is a sequence of links that carries a share of a flow.
type Path struct {
	Share float64
	Links []LinkID
}

// PacketRate returns the mean number of packets a second.
func (f *Flow) PacketRate() float64 { return float64(f.Rate) / f.PacketBytes.Bits() }

// AppendSizes appends the sizes that the flow's packets take. It appends
// nothing for Exponential, which is continuous.
func (f *Flow) AppendSizes(list []SizeShare) []SizeShare {
	mean := f.PacketBytes
	switch f.Sizes {
	case Fixed:
		return append(list, SizeShare{mean, 1})
	case TwoSize:
		return append(list, SizeShare{0.3 * mean, 0.5}, SizeShare{1.7 * mean, 0.5})
	case IMIX:
		scale := mean / IMIXPacketBytes
		return append(list, SizeShare{40 * scale, 7.0 / 12}, SizeShare{576 * scale, 4.0 / 12}, SizeShare{1500 * scale, 1.0 / 12})
	case Listed:
		return append(list, f.SizeList...)
	default:
		return list
	}
}
