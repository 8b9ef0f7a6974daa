package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/app"
	"github.com/twinroute/twinroute/internal/datatree"
	"github.com/twinroute/twinroute/internal/report"
	"github.com/twinroute/twinroute/southbound"
)

// modelLoader is app.LoadModels, except in tests.
type modelLoader func(*config.Config) (app.Models, error)

// outputFlags are the flags of the commands that change devices.
type outputFlags struct{ json, showSets bool }

func (f *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON, one object to a line")
	cmd.Flags().BoolVar(&f.showSets, "show-sets", false, "print the exact gNMI SetRequests, wave by wave")
}

func configFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "", "read the devices and settings from `FILE`")
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
}

func newLog(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

func writeLine[T any](w io.Writer, value T) error { return json.NewEncoder(w).Encode(value) }

// setJSON is a SetRequest in protobuf's JSON mapping, in which a value's JSON is base64.
type setJSON struct {
	Wave    int             `json:"wave"`
	Node    string          `json:"node"`
	Request json.RawMessage `json:"request"`
}

func (f *outputFlags) setsJSON(rollout *southbound.Rollout) ([]setJSON, error) {
	if !f.showSets || rollout == nil {
		return nil, nil
	}
	var sets []setJSON
	for i, wave := range rollout.Waves {
		for _, request := range wave {
			encoded, err := protojson.Marshal(request.Set)
			if err != nil {
				return nil, err
			}
			sets = append(sets, setJSON{i + 1, request.Node, encoded})
		}
	}
	return sets, nil
}

func (f *outputFlags) writeSets(w *strings.Builder, rollout *southbound.Rollout) {
	if !f.showSets || rollout == nil {
		return
	}
	for i, wave := range rollout.Waves {
		for _, request := range wave {
			fmt.Fprintf(w, "wave %d, SetRequest to %s, origin %s:\n", i+1, report.Printable(request.Node), request.Set.GetPrefix().GetOrigin())
			for _, path := range request.Set.GetDelete() {
				fmt.Fprintf(w, "  delete %s\n", datatree.Path(path.GetElem()))
			}
			for _, update := range request.Set.GetReplace() {
				fmt.Fprintf(w, "  replace %s\n    %s\n", datatree.Path(update.GetPath().GetElem()), update.GetVal().GetJsonIetfVal())
			}
		}
	}
}

func describeRollout(rollout *southbound.Rollout) string {
	sets := 0
	for _, wave := range rollout.Waves {
		sets += len(wave)
	}
	return report.Count(sets, "gNMI Set") + " in " + report.Count(len(rollout.Waves), "wave")
}
