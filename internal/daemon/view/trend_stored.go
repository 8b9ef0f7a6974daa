package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twinroute/twinroute/internal/base/sleep"
	"github.com/twinroute/twinroute/internal/journal"
)

const (
	// trendPrefix is followed by a number. Each key has the points since the key before, and is written once, since etcd keeps revisions.
	trendPrefix = "trend/"
	// savePause is the most of the trend that a crash loses.
	savePause = 30 * time.Second
	// saveWait is short, since the journal's writes wait behind this one, and at a stop so may another leader.
	saveWait = 2 * time.Second
	loadWait = time.Minute
)

// KeepTrend takes up the trend that a store holds, and adds the board's points to it until the context ends.
// It then saves once more, if mayWrite. No cycle waits for it, and a store that fails costs only points.
func (b *Board) KeepTrend(ctx context.Context, store journal.Store, mayWrite func() bool, log *slog.Logger) {
	k := &trendKeeper{board: b, store: journal.Impatient(store)}
	failing := false
	for {
		err := k.loadOnce(ctx)
		if err == nil {
			err = k.save(ctx)
		}
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("keeping the trend in the store will be tried again", "error", err)
		}
		failing = err != nil
		if !sleep.For(ctx, savePause) {
			break
		}
	}
	if !k.loaded || !mayWrite() {
		return
	}
	if err := k.save(context.WithoutCancel(ctx)); err != nil {
		log.Warn("the last points of the trend were not stored", "error", err)
	}
}

type trendKeeper struct {
	board  *Board
	store  journal.Store
	loaded bool
	// pieces are the store's keys, the oldest first, and last is the highest number among them.
	pieces []trendPiece
	last   uint64
	// saved counts the board's own points that have been dealt with.
	saved int
}

type trendPiece struct {
	key    string
	points int
}

// loadOnce passes over a piece that is damaged, which then leaves the store in its turn.
func (k *trendKeeper) loadOnce(ctx context.Context) error {
	if k.loaded {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadWait)
	defer cancel()
	keys, err := k.store.Keys(ctx, trendPrefix)
	if err != nil {
		return err
	}
	var past []Point
	k.pieces = nil
	for _, key := range keys {
		encoded, err := k.store.Get(ctx, key)
		if err != nil && !errors.Is(err, journal.ErrDamaged) {
			return err
		}
		var points []Point
		if json.Unmarshal(encoded, &points) != nil {
			points = nil
		}
		past = append(past, points...)
		k.pieces = append(k.pieces, trendPiece{key, len(points)})
		number, _ := strconv.ParseUint(strings.TrimPrefix(key, trendPrefix), 10, 64)
		k.last = max(k.last, number)
	}
	k.board.recall(past)
	k.loaded = true
	return nil
}

// save uses the same key again after a failure, so a write that landed unheard leaves no point twice.
func (k *trendKeeper) save(ctx context.Context) error {
	points, made := k.board.pointsAfter(k.saved)
	if len(points) == 0 {
		return nil
	}
	encoded, err := json.Marshal(points)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%s%016d", trendPrefix, k.last+1)
	entries := []journal.Entry{{Key: key, Value: encoded}}
	pieces := append(slices.Clone(k.pieces), trendPiece{key, len(points)})
	oldest := len(pieces)
	for held := 0; oldest > 0 && held < trendLength; oldest-- {
		held += pieces[oldest-1].points
	}
	for _, piece := range pieces[:oldest] {
		entries = append(entries, journal.Entry{Key: piece.key})
	}
	ctx, cancel := context.WithTimeout(ctx, saveWait)
	defer cancel()
	if err := k.store.Write(ctx, entries...); err != nil {
		return err
	}
	k.pieces, k.last, k.saved = pieces[oldest:], k.last+1, made
	return nil
}
