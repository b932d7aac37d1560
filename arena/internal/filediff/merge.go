package filediff

import "context"

// Merge returns ours with the changes that lead from base to theirs, as far as
// they do not conflict. All are regular text files.
func Merge(ctx context.Context, base, ours, theirs File) (File, error) {
	repo, err := newScratch(Set{"base": base, "ours": ours, "theirs": theirs})
	if err != nil {
		return File{}, err
	}
	defer repo.remove()
	data, err := repo.git(ctx, nil, "merge-file", "--stdout", "--ours", "ours", "base", "theirs")
	return NewFile(data, ours.Mode), err
}
