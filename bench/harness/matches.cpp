/* matches.cpp - what matches.c does, with HTCondor's libclassad.
 *
 * The ads are first optimised for matchmaking, as its negotiator does. That is not timed.
 */
#include <classad/classad_distribution.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <memory>
#include <vector>

using classad::ClassAd;
using classad::MatchClassAd;

static std::vector<std::unique_ptr<ClassAd>> read_ads(const char *path, bool on_the_left)
{
    auto optimise = on_the_left ? MatchClassAd::OptimizeLeftAdForMatchmaking
                                : MatchClassAd::OptimizeRightAdForMatchmaking;
    std::vector<std::unique_ptr<ClassAd>> ads;
    std::ifstream file(path);
    classad::ClassAdParser parser;
    for (std::string line, why; std::getline(file, line);) {
        ads.emplace_back(parser.ParseClassAd(line, true));
        if (!ads.back() || !optimise(ads.back().get(), &why, "", "")) {
            std::fprintf(stderr, "%s:%zu: cannot use the ad: %s\n", path, ads.size(), why.c_str());
            std::exit(1);
        }
    }
    return ads;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    classad::SetOldClassAdSemantics(true); /* as in the daemons */
    auto jobs = read_ads(argv[1], true), nodes = read_ads(argv[2], false);
    MatchClassAd table;
    long pair = 0, matched = 0, sum = 0;
    const std::clock_t began = std::clock();
    for (const auto &job : jobs) {
        table.ReplaceLeftAd(job.get());
        for (const auto &node : nodes) {
            table.ReplaceRightAd(node.get());
            const bool matches = table.symmetricMatch();
            table.RemoveRightAd();
            matched += matches;
            sum += matches * pair++;
        }
        table.RemoveLeftAd();
    }
    std::printf("%ld %ld %f\n", matched, sum, double(std::clock() - began) / CLOCKS_PER_SEC);
    return 0;
}
