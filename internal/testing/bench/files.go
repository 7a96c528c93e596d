package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"
)

// export is the side on which a started stream writes a file into a folder of the export directory.
func (r *rig) export(format string, countRows func(*os.File) (int, error)) (side, error) {
	err := r.apply("%s\n---\n%s", targetDocument(format, "file", "url: %s, format: %[1]s, schedule: '0 0 29 2 *'", format), streamDocument(format, format))
	if err == nil {
		err = r.sluice(nil, "stream", "start", format)
	}
	pattern := r.path("exports", format, "*."+format)
	return side{
		name: "Sluice",
		prepare: func() error {
			old, err := filepath.Glob(pattern)
			for _, name := range old {
				err = errors.Join(err, os.Remove(name))
			}
			return err
		},
		work: func() error {
			return r.query(`mutation { runStreamAction(id: %q, action: "run-export") { userErrors { message } }
				awaitStream(id: %[1]q, timeoutSeconds: 1800, strict: true) { userErrors { message } } }`, format)
		},
		check: func() error { return r.checkFile(pattern, countRows) },
	}, err
}

func (r *rig) checkFile(pattern string, countRows func(*os.File) (int, error)) error {
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) != 1 {
		return errors.Join(err, fmt.Errorf("found %d files like %s", len(names), pattern))
	}
	file, err := os.Open(names[0])
	if err != nil {
		return err
	}
	defer file.Close()
	return r.expectAll(countRows(file))
}

func countCSV(file *os.File) (int, error) {
	reader := csv.NewReader(file)
	reader.ReuseRecord = true
	for rows := -1; ; rows++ {
		if _, err := reader.Read(); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return 0, err
		}
	}
}

func csvExport(r *rig) error {
	flatten, err := r.flatten(0)
	if err != nil {
		return err
	}
	sluice, err := r.export("csv", countCSV)
	if err != nil {
		return err
	}
	limit := side{
		name:    "COPY (SELECT …) TO a file",
		prepare: func() error { return os.RemoveAll(r.path("copied.csv")) },
		work: func() error {
			file, err := os.Create(r.path("copied.csv"))
			if err != nil {
				return err
			}
			buffered := bufio.NewWriterSize(file, 256<<10)
			_, err = r.own.PgConn().CopyTo(r.ctx, buffered, "copy ("+flatten+") to stdout (format csv, header)")
			return errors.Join(err, buffered.Flush(), file.Sync(), file.Close())
		},
		check: func() error { return r.checkFile(r.path("copied.csv"), countCSV) },
	}
	return errors.Join(r.compare(limit, sluice, 0.7), r.remove("csv"))
}

// parquetMemory uses a new server process, whose peak is then that of the export.
func parquetMemory(r *rig) error {
	r.stopServer()
	if err := r.startServer(); err != nil {
		return err
	}
	sluice, err := r.export("parquet", func(file *os.File) (int, error) {
		info, err := file.Stat()
		if err != nil {
			return 0, err
		}
		content, err := parquet.OpenFile(file, info.Size())
		if err != nil {
			return 0, err
		}
		return int(content.NumRows()), nil
	})
	var took time.Duration
	if err == nil {
		took, err = r.time(sluice)
	}
	if err != nil {
		return err
	}
	peak, err := r.peakMemory()
	if err != nil {
		return err
	}
	fmt.Printf("  %-28s %7.0f records/s\n", "Sluice", float64(r.records)/took.Seconds())
	printPeakMemory(peak)
	return r.remove("parquet")
}
