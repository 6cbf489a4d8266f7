// A program for the differential test: generics, closures, inlining and much of the standard library.
package main

import (
	"encoding/json"
	"net/http"
	"os"
	"sort"
	"strings"
)

type count[T comparable] struct {
	Key   T
	Times int
}

func countAll[T comparable](items []T) (counts []count[T]) {
	times := map[T]int{}
	for _, item := range items {
		times[item]++
	}
	for key, n := range times {
		counts = append(counts, count[T]{key, n})
	}
	sort.Slice(counts, func(i, j int) bool { return counts[i].Times > counts[j].Times })
	return counts
}

func main() {
	http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		json.NewEncoder(w).Encode(countAll(strings.Split(r.URL.Path, "/")))
		json.NewEncoder(w).Encode(countAll([]byte(r.URL.Path)))
	}))
}
