package parquet

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/agenteval/agenteval/internal/bounded"
)

var errPageSize = errors.New("a page does not have the size that it declares")

// checkPages refuses a file that unpacks to more than most. The library
// allocates whatever a page declares, and then whatever it turns out to hold.
func checkPages(file *parquet.File, most bounded.Size) error {
	var total int64
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			meta := chunk.MetaData
			start := meta.DictionaryPageOffset
			if start == 0 {
				start = meta.DataPageOffset
			}
			pages := bufio.NewReader(io.NewSectionReader(file, start, meta.TotalCompressedSize))
			headers := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(pages))
			for _, end := pages.Peek(1); end == nil; _, end = pages.Peek(1) {
				var h format.PageHeader
				if err := headers.Decode(&h); err != nil {
					return err
				}
				// Runs of equal values take no room, so each value counts for a few bytes.
				values := max(0, h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues, h.DictionaryPageHeader.V.NumValues)
				total += int64(max(0, h.UncompressedPageSize, h.CompressedPageSize)) + 8*(int64(values)+1)
				if err := most.Check(total); err != nil {
					return err
				}
				if err := checkPage(pages, &h, meta.Codec); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func checkPage(pages io.Reader, h *format.PageHeader, codec format.CompressionCodec) error {
	data, err := io.ReadAll(io.LimitReader(pages, int64(h.CompressedPageSize)))
	v2 := h.DataPageHeaderV2.V
	levels := int64(v2.RepetitionLevelsByteLength) + int64(v2.DefinitionLevelsByteLength) // which are not compressed
	if err != nil || len(data) != int(h.CompressedPageSize) || levels < 0 || levels > int64(min(h.CompressedPageSize, h.UncompressedPageSize)) {
		return errPageSize
	}
	if data = data[levels:]; len(data) == 0 || v2.IsCompressed.Valid && !v2.IsCompressed.V {
		return nil
	}
	declared := int64(h.UncompressedPageSize) - levels
	size, err := unpackedSize(data, codec, declared)
	if err == nil && size > declared {
		return errPageSize
	}
	return err
}

// unpackedSize stops soon after most.
func unpackedSize(data []byte, codec format.CompressionCodec, most int64) (_ int64, err error) {
	var r io.Reader = bytes.NewReader(data)
	switch codec {
	case format.Uncompressed:
	case format.Snappy:
		n, err := snappy.DecodedLen(data)
		return int64(n), err
	case format.Lz4Raw:
		n, err := lz4.UncompressBlock(data, make([]byte, most))
		return int64(n), err
	case format.Brotli:
		r = brotli.NewReader(r)
	case format.Gzip:
		if r, err = gzip.NewReader(r); err != nil {
			return 0, err
		}
	case format.Zstd:
		stream, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return 0, err
		}
		defer stream.Close()
		r = stream
	default:
		return 0, fmt.Errorf("its compression, %s, is not supported", codec)
	}
	return io.Copy(io.Discard, io.LimitReader(r, most+1))
}
