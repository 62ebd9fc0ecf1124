"""What `load_dataset` and `load_images` read files with.

MATLAB and NumPy files
    variables   lists a file's variables without reading them
    mat_tags    checks an uncompressed .mat file before SciPy reads it
    arrays      picks the samples and the labels among the variables
    by_person   explains a variable that holds people, not samples
    upright     turns samples into upright grey images, if they are images
Folders of images
    folders     finds the image files
    people      tells from their paths who is in each
    images      decodes and resizes them
    smaller     finds those that are smaller copies of others
"""
