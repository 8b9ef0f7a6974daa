package trend

import (
	"bytes"
	"compress/gzip"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// busySeries has a daily cycle, bursts, and a flow that is mostly silent.
func busySeries(t *testing.T) *series {
	s := newSeries(t)
	s.until(2*oneDay, func(since time.Duration) []float64 {
		rates := []float64{s.noisy(100*wave(since), 0.05), 50, absent}
		if s.random.IntN(8) == 0 {
			rates[1], rates[2] = 300, 200
		}
		return rates
	})
	return s
}

func packed(text []byte) []byte {
	var out bytes.Buffer
	packer := must(gzip.NewWriterLevel(&out, gzip.NoCompression))
	must(packer.Write(text))
	must(0, packer.Close())
	return out.Bytes()
}

func textOf(m *Memory) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(m.Encode()))))))
}

func TestWhatIsStoredHasTheSameFuture(t *testing.T) {
	s := busySeries(t)
	restored := must(Decode(must(s.Encode())))
	for range slots + 1 {
		tomorrow := s.next.Add(oneDay)
		sameNext := reflect.DeepEqual(restored.Coming(s.last), s.coming())
		if !sameNext || !reflect.DeepEqual(must(restored.At(s.last, tomorrow)), must(s.At(s.last, tomorrow))) {
			t.Fatalf("the two differ at %v", s.last.Time)
		}
		s.see(s.noisy(100, 0.1), 60, 10)
		restored.Observe(s.last)
	}
}

func TestTrafficAfterALongSilenceCanBeStored(t *testing.T) {
	s := busySeries(t)
	s.until(8*oneDay, func(time.Duration) []float64 { return []float64{0, 0, 0} })
	s.see(100, 100, 100)
	s.coming()
	must(Decode(must(s.Encode())))
}

func TestADamagedOrNewerHistoryIsRefused(t *testing.T) {
	text := textOf(busySeries(t).Memory)
	edited := func(old, with string) []byte { return packed(bytes.Replace(text, []byte(old), []byte(with), 1)) }
	whole := packed(text)
	for name, test := range map[string]struct {
		stored []byte
		want   string
	}{
		"newer":            {edited(`"version":1`, `"version":2`), "of version 2"},
		"empty":            {nil, "damaged"},
		"cut short":        {whole[:len(whole)/2], "damaged"},
		"a digit changed":  {bytes.Replace(whole, []byte("2026"), []byte("2025"), 1), "checksum"},
		"something else":   {packed([]byte("{}")), "damaged"},
		"no cycles":        {edited(`"cycles":192,"step`, `"cycles":0,"step`), "damaged"},
		"a flow to itself": {edited(`"to":1`, `"to":0`), "damaged"},
		"a flow twice":     {edited(`"to":1`, `"to":2`), "twice"},
	} {
		if _, err := Decode(test.stored); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzDecode varies the text inside the gzip, whose checksum would otherwise refuse every change.
func FuzzDecode(f *testing.F) {
	var m Memory
	for i := range 12 {
		m.Observe(star(monday.Add(time.Duration(i)*3*time.Hour), float64(100+i%3*50), 20))
	}
	f.Add(textOf(&m))
	f.Add([]byte(`{"version":1,"names":["hub","A","all"],"flows":[{"from":0,"to":1,"class":2,"expected":5}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := Decode(packed(text))
		if err != nil {
			return
		}
		s := &series{T: t, Memory: m, next: monday.Add(2 * oneDay)}
		for range 3 {
			s.see(100, absent)
			s.coming()
			_, _ = m.At(s.last, s.next.Add(oneDay))
		}
	})
}
