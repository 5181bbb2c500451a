package store

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"
)

// columns reads and writes the wide rows that every step of a gig touches. It
// goes by gorm's mapping but around its general scanning and building, and an
// update writes only what has changed. A Row has an ID and a Revision.
//
// It is kept because it takes half of gorm's time to read, change and write a
// row (BenchmarkColumns), and SQLite has only one writer to do that in.
type columns[Row any] struct {
	table, list string
	fields      []*schema.Field
}

var (
	gigColumns     = sync.OnceValue(columnsOf[gigRow])
	paymentColumns = sync.OnceValue(columnsOf[paymentRow])
)

func columnsOf[Row any]() *columns[Row] {
	mapping, err := schema.Parse(new(Row), new(sync.Map), schema.NamingStrategy{})
	if err != nil {
		panic(err)
	}
	c := &columns[Row]{table: mapping.Table, list: strings.Join(mapping.DBNames, ", ")}
	for _, name := range mapping.DBNames {
		c.fields = append(c.fields, mapping.FieldsByDBName[name])
	}
	return c
}

// without reads rows whose named columns stay empty. Such a row must not be saved.
func (c *columns[Row]) without(names ...string) *columns[Row] {
	fields := slices.DeleteFunc(slices.Clone(c.fields), func(f *schema.Field) bool { return slices.Contains(names, f.DBName) })
	return &columns[Row]{table: c.table, fields: fields, list: strings.Join(each(fields, func(f *schema.Field) string { return f.DBName }), ", ")}
}

func field[Row any](row *Row, f *schema.Field) reflect.Value {
	return reflect.ValueOf(row).Elem().FieldByIndex(f.StructField.Index)
}

// stored gives a field as a driver takes it.
func stored(v reflect.Value) any {
	switch {
	case v.Kind() == reflect.String:
		return v.String()
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Kind() == reflect.Struct:
		return instant(v.Interface().(time.Time))
	default:
		return v.Interface()
	}
}

func same(a, b reflect.Value) bool {
	if a.Kind() == reflect.Slice {
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	return a.Equal(b)
}

// numbered gives the rows of a query, each with its seq.
func (c *columns[Row]) numbered(query *gorm.DB) (found []*numbered[Row], err error) {
	rows, err := query.Table(c.table).Select(c.list + ", seq").Rows()
	if err != nil {
		return nil, failed(err)
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		n := new(numbered[Row])
		found = append(found, n)
		err = rows.Scan(append(each(c.fields, func(f *schema.Field) any {
			target := field(&n.Row, f).Addr().Interface()
			if t, ok := target.(*time.Time); ok {
				return (*instant)(t)
			}
			return target
		}), &n.Place)...)
	}
	if err = cmp.Or(err, rows.Err()); err != nil {
		return nil, failed(err)
	}
	return found, nil
}

// all gives the rows of a query.
func (c *columns[Row]) all(query *gorm.DB) ([]*Row, error) {
	found, err := c.numbered(query)
	return each(found, (*numbered[Row]).row), err
}

// page gives a page of them, newest first, and the next page's token.
func (c *columns[Row]) page(query *gorm.DB, page Page) ([]*Row, string, error) {
	return readPage(query, "seq", page, c.numbered)
}

// first gives the first of them, or nil.
func (c *columns[Row]) first(query *gorm.DB) (*Row, error) {
	rows, err := c.all(query.Limit(1))
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// remember notes a row as the database has it, if it is read in a transaction.
func remember[Row any](tx *Tx, row *Row) *Row {
	if tx != nil && row != nil {
		if tx.stored == nil {
			tx.stored = map[any]any{}
		}
		tx.stored[row] = new(*row)
	}
	return row
}

// save inserts a row of revision 0. Any other must have been read in this transaction.
func (c *columns[Row]) save(tx *Tx, row *Row, id string, revision *int64) error {
	if err := tx.announceChange(row); err != nil {
		return err
	}
	*revision++
	tx.revised = append(tx.revised, revision)
	defer remember(tx, row)
	if *revision == 1 {
		tx.chargeFor(row)
		values := each(c.fields, func(f *schema.Field) any { return stored(field(row, f)) })
		list := c.list
		if searched, ok := any(row).(interface{ terms() string }); ok {
			list, values = list+", terms", append(values, searched.terms())
		}
		return tx.write("INSERT INTO "+c.table+" ("+list+") VALUES (?"+strings.Repeat(", ?", len(values)-1)+")", values...)
	}
	read := tx.stored[row].(*Row)
	// A queued write can't report how many rows it changed. So if the row has changed since
	// it was read, its revision is set to NULL, which the schema refuses.
	changes, values := []string{"revision = CASE WHEN revision = ? THEN revision + 1 END"}, []any{*revision - 1}
	for _, f := range c.fields {
		if now := field(row, f); !same(now, field(read, f)) && f.DBName != "revision" {
			changes, values = append(changes, f.DBName+" = ?"), append(values, stored(now))
		}
	}
	return tx.write("UPDATE "+c.table+" SET "+strings.Join(changes, ", ")+" WHERE id = ?", append(values, id)...)
}
