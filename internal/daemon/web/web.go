// Package web is the page that demo and run serve. It has no build step, and fetches nothing from outside.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"text/template"
)

//go:embed page markup
var files embed.FS

// markup is the frame, with each view's part of it in a file of its own.
var markup = template.Must(template.ParseFS(files, "markup/*.html"))

// Handler serves the page at /, and what it is made of under /page/.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = markup.ExecuteTemplate(w, "frame.html", nil)
	})
	entries, _ := fs.ReadDir(files, "page")
	for _, entry := range entries {
		mux.Handle("GET /page/"+entry.Name(), http.FileServerFS(files))
	}
	return mux
}
